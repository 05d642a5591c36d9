// A real OpenID Connect provider on loopback. It prints its URL. Its arguments are the one redirect URI, and the one
// way in which it takes the client's secret.
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import Provider from "oidc-provider";

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;
const [redirect, method] = process.argv.slice(2);
const client = { client_id: "parley", client_secret: "se+cr:et%", token_endpoint_auth_method: method };
const provider = new Provider(issuer, {
  clients: [{ ...client, redirect_uris: [redirect] }],
  clientAuthMethods: [method],
  jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
  cookies: { keys: ["test"] },
  pkce: { required: () => true },
});
server.on("request", provider.callback());
console.log(issuer);
