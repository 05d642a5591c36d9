// Posts the messages that a store has queued for its people, beside whatever else the process does.

import { limits, platform } from "./runtime.js";

interface Post {
  url: string;
  headers: [string, string][];
  body: string;
  claim: object;
}

interface Round {
  posts: Post[];
  again_in: number | null;
}

type Job = <T>(op: "due" | "sent", input: object) => Promise<T>;

export class Courier {
  readonly #job: Job;
  readonly #working = new Set<Promise<unknown>>();
  #timer: ReturnType<typeof setTimeout> | undefined;
  #isAsking = false;
  #hasNews = false;

  constructor(job: Job) {
    this.#job = job;
    this.#wakeIn(limits.notice_poll_seconds);
  }

  /** Sends what is due. A post that is under way keeps Node running, and a wait for the next does not. */
  wake(): void {
    this.#hasNews = true;
    if (!this.#isAsking) this.#track(this.#ask());
  }

  /** Waits for the posts that are under way, and stops. */
  async close(): Promise<void> {
    while (this.#working.size > 0) await Promise.allSettled(this.#working);
    clearTimeout(this.#timer);
  }

  async #ask(): Promise<void> {
    this.#isAsking = true;
    try {
      while (this.#hasNews) {
        this.#hasNews = false;
        const { posts, again_in } = await this.#job<Round>("due", {});
        for (const post of posts) this.#track(this.#send(post));
        this.#wakeIn(Math.min(again_in ?? Infinity, limits.notice_poll_seconds));
      }
    } finally {
      this.#isAsking = false;
    }
  }

  async #send({ url, headers, body, claim }: Post): Promise<void> {
    const signal = AbortSignal.timeout(limits.post_seconds * 1000);
    // The error is dropped, since it may repeat the URL.
    const response = await fetch(url, { method: "POST", headers, body, redirect: "manual", signal }).catch(() => null);
    response?.body?.cancel().catch(() => {});
    await this.#job("sent", { claim, delivery: response ? { status: response.status } : "unanswered" });
    this.wake();
  }

  #track(work: Promise<void>): void {
    const tracked = work.catch(console.error).finally(() => this.#working.delete(tracked));
    this.#working.add(tracked);
  }

  #wakeIn(seconds: number): void {
    clearTimeout(this.#timer);
    // Elsewhere a timer may not outlive the request that set it.
    if (platform) this.#timer = wakeLater(new WeakRef(this), seconds);
  }
}

/** The timer keeps neither the process nor the courier alive. */
function wakeLater(courier: WeakRef<Courier>, seconds: number): ReturnType<typeof setTimeout> {
  const timer = setTimeout(() => courier.deref()?.wake(), seconds * 1000);
  (timer as { unref?(): void }).unref?.();
  return timer;
}
