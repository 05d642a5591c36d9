"use client";

import { memoryStore } from "parley-protocol";
import { lens } from "parley-protocol/core";
import { parseMoney } from "parley-protocol/policy";
import { useEffect, useState } from "react";

export default function Page() {
  const [where, setWhere] = useState("server");
  useEffect(
    () =>
      void memoryStore()
        .read({ keys: [] })
        .then(() => setWhere("browser")),
    [],
  );
  return <p>{`${lens(parseMoney("3 USD").amount)} in the ${where}`}</p>;
}
