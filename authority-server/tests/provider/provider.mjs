// A real OpenID Connect provider on loopback. It prints its URL, and takes the one redirect URI as its argument.
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import Provider from "oidc-provider";

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;
const provider = new Provider(issuer, {
  clients: [{ client_id: "parley", client_secret: "secret", redirect_uris: [process.argv[2]] }],
  jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
  cookies: { keys: ["test"] },
  pkce: { required: () => true },
});
server.on("request", provider.callback());
console.log(issuer);
