// Group commit, and the same for reads: the statements that arrive during one transaction share the next.
// None joins a transaction that has begun, so a read still sees every batch that had ended when it was asked for.

import { setImmediate } from "node:timers/promises";
import { limits } from "../protocol/runtime.js";
import type { Row } from "../protocol/store.js";
import type { Statement } from "./sql.js";

/** Runs a statement in a transaction of its own. */
export type Transact = (statement: Statement) => Promise<(Row & { place?: number })[]>;

/** A transaction was rolled back because of what some statement in it asked for. */
export class BlamesOne extends Error {}

interface Job {
  statement: Statement;
  resolve(rows: Row[]): void;
  reject(error: unknown): void;
}

/** Statements of one text. */
export class Queue {
  readonly #transact: Transact;
  readonly #together: string;
  readonly #waiting = new Set<Job>();
  readonly #inFlight = new Set<Promise<void>>();

  /** `together` is the text that runs many of them. */
  constructor(together: string, transact: Transact) {
    this.#together = together;
    this.#transact = transact;
  }

  ask(statement: Statement): Promise<Row[]> {
    const seconds = limits.store_answer_seconds;
    let timer: NodeJS.Timeout;
    return new Promise<Row[]>((resolve, reject) => {
      const job = { statement, resolve, reject };
      timer = setTimeout(() => {
        this.#waiting.delete(job);
        reject(new Error(`the server did not answer within ${seconds} seconds`));
      }, seconds * 1000);
      this.#waiting.add(job);
      if (this.#inFlight.size < limits.max_groups_in_flight) this.#start();
    }).finally(() => clearTimeout(timer));
  }

  /** Waits until all that was asked has been answered. */
  async drain(): Promise<void> {
    while (this.#inFlight.size > 0) await Promise.all(this.#inFlight);
  }

  #start(): void {
    const turn: Promise<void> = setImmediate()
      .then(() => this.#run(this.#nextGroup()))
      .then(() => {
        this.#inFlight.delete(turn);
        if (this.#waiting.size > 0) this.#start();
      });
    this.#inFlight.add(turn);
  }

  #nextGroup(): Job[] {
    const group: Job[] = [];
    let bytes = 0;
    for (const job of this.#waiting) {
      for (const param of job.statement.params) bytes += Buffer.byteLength(param ?? "");
      if (group.length === limits.max_group_statements || (group.length > 0 && bytes > limits.max_group_bytes)) break;
      this.#waiting.delete(job);
      group.push(job);
    }
    return group;
  }

  async #run(group: Job[]): Promise<void> {
    const [first] = group;
    if (!first) return;
    if (group.length === 1) return this.#transact(first.statement).then(first.resolve, first.reject);
    try {
      const all = JSON.stringify(group.map(({ statement }) => statement.params));
      const answers = group.map((): Row[] => []);
      for (const { key, value, place = 0 } of await this.#transact({ sql: this.#together, params: [all] })) {
        (answers[place - 1] as Row[]).push({ key, value });
      }
      for (const [index, job] of group.entries()) job.resolve(answers[index] as Row[]);
    } catch (error) {
      if (!(error instanceof BlamesOne)) {
        for (const job of group) job.reject(error);
        return;
      }
      // Halving finds the statement that failed, and spares the others.
      await this.#run(group.slice(0, group.length >> 1));
      await this.#run(group.slice(group.length >> 1));
    }
  }
}
