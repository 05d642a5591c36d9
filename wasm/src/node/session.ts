// One agent's stream of frames to a service. Its requests run concurrently, and may finish in any order.

import type { Readable, Writable } from "node:stream";
import { type Frame, Lines, OVERSIZED } from "../protocol/lines.js";
import { limits } from "../protocol/runtime.js";
import type { Service } from "../protocol/service.js";

export class Session {
  /** Resolves once no more will be read, and all that was read has been answered. */
  readonly ended: Promise<void>;
  readonly #service: Service;
  readonly #input: Readable;
  readonly #output: Writable;
  readonly #isTimed: boolean;
  #inFlight = 0;
  #isStopping = false;
  #onAnswered: (() => void) | undefined;
  #idle: NodeJS.Timeout | undefined;

  /** A peer on a socket `isTimed`. A parent process may take as long as it likes. */
  constructor(service: Service, input: Readable, output: Writable, isTimed: boolean) {
    this.#service = service;
    this.#input = input;
    this.#output = output;
    this.#isTimed = isTimed;
    // A peer that has gone is no fault of the service's.
    output.on("error", () => this.#drop());
    this.ended = this.#serve();
  }

  /** Takes no more requests, and closes once those in flight are answered. */
  stop(): Promise<void> {
    this.#isStopping = true;
    if (this.#inFlight === 0) this.#drop();
    return this.ended;
  }

  async #serve(): Promise<void> {
    this.#watchIdleness();
    await this.#read().catch(() => this.#drop());
    await this.#untilFewerThan(1);
    clearTimeout(this.#idle);
    this.#drop();
  }

  async #read(): Promise<void> {
    const lines = new Lines();
    let slow: NodeJS.Timeout | undefined;
    try {
      for await (const chunk of this.#input.iterator({ destroyOnReturn: false })) {
        for (const frame of lines.push(chunk)) {
          // The time of an oversized frame runs until its line has ended.
          if (!lines.isPartial) slow = void clearTimeout(slow);
          await this.#admit(frame);
        }
        slow = lines.isPartial ? (slow ?? this.#dropAfter(limits.transfer_seconds)) : void clearTimeout(slow);
      }
      for (const frame of lines.end()) await this.#admit(frame);
    } finally {
      clearTimeout(slow);
    }
  }

  async #admit(frame: Frame): Promise<void> {
    await this.#untilFewerThan(limits.max_in_flight_per_connection);
    if (this.#isStopping) return;
    this.#inFlight++;
    clearTimeout(this.#idle);
    this.#answer(frame)
      .catch((error) => {
        console.error(error);
        this.#drop();
      })
      .finally(() => {
        if (--this.#inFlight === 0) this.#isStopping ? this.#drop() : this.#watchIdleness();
        this.#onAnswered?.();
      });
  }

  /** A request stays in flight until its reply has left, so a peer that does not read cannot pile replies up. */
  async #answer(frame: Frame): Promise<void> {
    const output = this.#output;
    const offer = (event: string) => output.writableLength < limits.max_frame_bytes && output.write(`${event}\n`);
    const reply = await (frame === OVERSIZED ? this.#service.oversized() : this.#service.handle(frame, offer));
    const slow = this.#dropAfter(limits.transfer_seconds);
    await new Promise((written) => output.write(`${reply}\n`, written));
    clearTimeout(slow);
  }

  async #untilFewerThan(count: number): Promise<void> {
    while (this.#inFlight >= count) {
      await new Promise<void>((resolve) => {
        this.#onAnswered = resolve;
      });
    }
  }

  #watchIdleness(): void {
    this.#idle = this.#dropAfter(limits.idle_seconds);
  }

  #dropAfter(seconds: number): NodeJS.Timeout | undefined {
    return this.#isTimed ? setTimeout(() => this.#drop(), seconds * 1000) : undefined;
  }

  #drop(): void {
    this.#isStopping = true;
    this.#input.destroy();
  }
}
