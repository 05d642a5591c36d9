import { messageOf } from "../core/errors.js";
import { stringify } from "../core/json.js";
import { Refusal } from "./fault.js";

export const NOTHING = '"nothing"';

export function failed(why: string): string {
  return JSON.stringify({ failed: why.toWellFormed() });
}

/** Progress that is reported faster than it can be passed on is dropped. */
const MAX_WAITING_PROGRESS = 256;

/** A handler or an exchange that is under way. Its job takes its news, as JSON answers, one at a time. */
export class Activity {
  /** Called once its job no longer listens. */
  onEnd: (() => void) | undefined;
  readonly #news: string[] = [];
  #wake: ((news: string) => void) | undefined;
  #hasEnded = false;

  tell(news: string): void {
    if (this.#wake) this.#wake(news);
    else if (!this.#hasEnded) this.#news.push(news);
  }

  next(waitMs: number): string | Promise<string> {
    return (
      this.#news.shift() ??
      new Promise((resolve) => {
        const timer = setTimeout(() => this.tell(NOTHING), waitMs);
        this.#wake = (news) => {
          this.#wake = undefined;
          clearTimeout(timer);
          resolve(news);
        };
      })
    );
  }

  end(): void {
    this.#hasEnded = true;
    this.onEnd?.();
  }

  /** Runs a handler, and tells the answer that it gives. If it throws, it has failed, and `report` hears why. */
  async perform(handler: (running: Running) => Promise<string>, report: (error: unknown) => void): Promise<void> {
    const controller = new AbortController();
    this.onEnd = () => controller.abort();
    const progress: Running["progress"] = (message, more) => {
      if (this.#news.length < MAX_WAITING_PROGRESS) this.#tellProgress(message, more);
    };
    try {
      this.tell(await handler({ progress, signal: controller.signal }));
    } catch (error) {
      this.tell(failed(messageOf(error)));
      report(error);
    } finally {
      this.onEnd = undefined;
    }
  }

  /** A bad report must not fail a commit, so 0 / 0 is no figure, and data that is not JSON is left out. */
  #tellProgress(message: string, { progress, data }: Progress = {}): void {
    const known = { message: String(message).toWellFormed(), progress: Number.isFinite(progress) ? progress : null };
    try {
      this.tell(stringify({ progress: { ...known, data } }));
    } catch {
      this.tell(JSON.stringify({ progress: known }));
    }
  }
}

/** The answer that says what the user's function returned, or that it threw a `Refusal`. */
export async function outcome(work: () => unknown): Promise<string> {
  try {
    return stringify({ returned: (await work()) ?? null });
  } catch (error) {
    if (error instanceof Refusal) return stringify({ refused: error.fault });
    throw error;
  }
}

export interface Progress {
  /** How far it has got, from 0 to 1. */
  progress?: number;
  data?: unknown;
}

/** What a function of yours has while it runs. */
export interface Running {
  /** Sends the agent an event. */
  progress(message: string, more?: Progress): void;
  /** Aborts when the function's time is up. */
  signal: AbortSignal;
}
