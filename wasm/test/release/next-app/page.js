import { lens } from "parley-protocol/core";
import { parseMoney } from "parley-protocol/policy";

export default function Page() {
  return <p>{lens(parseMoney("2 USD").amount)}</p>;
}
