// A real OpenID Connect provider on loopback. It prints its URL. Its arguments are the one redirect URI, the one
// way in which it takes the client's secret, and claims to put in each ID token, as JSON.
import { generateKeyPairSync, sign } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import Provider from "oidc-provider";

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;
const [redirect, method, claims] = process.argv.slice(2);
const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
const client = { client_id: "parley", client_secret: "se+cr:et%", token_endpoint_auth_method: method };
const provider = new Provider(issuer, {
  clients: [{ ...client, redirect_uris: [redirect] }],
  clientAuthMethods: [method],
  jwks: { keys: [privateKey.export({ format: "jwk" })] },
  cookies: { keys: ["test"] },
  pkce: { required: () => true },
});
// It has no setting for the audience of an ID token.
provider.use(async (context, next) => {
  await next();
  if (!context.body?.id_token) return;
  const [header, payload] = context.body.id_token.split(".");
  const changed = { ...JSON.parse(Buffer.from(payload, "base64url")), ...JSON.parse(claims) };
  const signed = `${header}.${Buffer.from(JSON.stringify(changed)).toString("base64url")}`;
  context.body.id_token = `${signed}.${sign("sha256", Buffer.from(signed), privateKey).toString("base64url")}`;
});
server.on("request", provider.callback());
console.log(issuer);
