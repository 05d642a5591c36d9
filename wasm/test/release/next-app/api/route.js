import { Admin, SecretKey } from "parley-protocol";
import { guarded } from "parley-protocol/ai";
import { openStore } from "parley-protocol/node";

export async function POST(request) {
  const store = await openStore(process.env[await request.text()]);
  const user = new Admin({ key: SecretKey.generate(), store }).user("ana");
  await user.grant("balanced");
  guarded({}, user, { service: "s" });
  return new Response((await user.status()).state);
}
