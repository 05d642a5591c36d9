import type { Risk } from "../core/types.js";
import { FaultError } from "../protocol/fault.js";
import type { Guard } from "../protocol/guard.js";
import { rule } from "../protocol/runtime.js";
import { inside } from "./inside.js";

/** A token on a network, one unit of which counts as one unit of `currency`. */
export interface X402Asset {
  network: string;
  asset: string;
  decimals: number;
  currency: string;
}

export interface X402Options {
  /** What grants call the place where payments are made, if not `x402`. */
  service?: string;
  /** Assets beside USDC. */
  assets?: readonly X402Asset[];
  risk?: Risk;
  category?: string;
  country?: string;
  /** How many seconds a payment waits for the person, if it needs approval. */
  wait?: number;
  /** Hears of each payment that is counted, with the hash that `Guard.release` takes once it has lapsed. */
  onReserved?(hash: string): void;
}

/** The filter for an x402 client's `registerPolicy`. It passes over offers that the hook cannot judge, if there are others. */
export function x402KnownOffers({ assets }: Pick<X402Options, "assets"> = {}) {
  return <Offer>(version: number, offers: Offer[]): Offer[] => {
    const places = rule<number[]>("x402_choices", { payments: { assets }, version, offers });
    return places.map((place) => offers[place] as Offer);
  };
}

/** The hook for an x402 client's `onBeforePaymentCreation`. It judges and reserves a payment before it is signed. */
export function x402Hook(guard: Guard, { wait, onReserved, ...payments }: X402Options = {}) {
  const jobs = inside(guard).runner;
  return async (context: {
    paymentRequired: object;
    selectedRequirements: object;
  }): Promise<{ abort: true; reason: string } | undefined> => {
    const { paymentRequired: required, selectedRequirements: offer } = context;
    try {
      const { hash } = await jobs.reserve("x402", JSON.stringify({ payments, required, offer, wait }));
      onReserved?.(hash as string);
      return undefined;
    } catch (error) {
      if (!(error instanceof FaultError)) throw error;
      const advice = error.fault.fix?.map((fix) => fix.say) ?? [];
      return { abort: true, reason: [`${error.fault.code}: ${error.message}`, ...advice].join("; ") };
    }
  };
}
