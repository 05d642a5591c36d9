// Frames out of a stream of bytes. No more than one frame's worth is ever held.

import { limits } from "./runtime.js";

/** Stands for a frame that was too long to keep. */
export const OVERSIZED = Symbol("oversized");

export type Frame = Uint8Array | typeof OVERSIZED;

const [LINE_FEED, CARRIAGE_RETURN, SPACE, TAB] = [0x0a, 0x0d, 0x20, 0x09];

/** The bytes of one frame. It copies them, so a trickle of tiny chunks costs no more than one large one. */
export class FrameBuffer {
  #bytes = new Uint8Array(0);
  #length = 0;

  get isEmpty(): boolean {
    return this.#length === 0;
  }

  /** Returns false, and adds nothing, if the frame would be too long even without a line end. */
  add(chunk: Uint8Array): boolean {
    const length = this.#length + chunk.length;
    if (length > limits.max_frame_bytes + 2) return false;
    if (length > this.#bytes.length) {
      const larger = new Uint8Array(Math.max(length, this.#length * 2));
      larger.set(this.#bytes);
      this.#bytes = larger;
    }
    this.#bytes.set(chunk, this.#length);
    this.#length = length;
    return true;
  }

  /** Empties it, and returns the frame without its line end. */
  take(): Frame {
    let frame = this.#bytes.subarray(0, this.#length);
    [this.#bytes, this.#length] = [new Uint8Array(0), 0];
    for (const end of [LINE_FEED, CARRIAGE_RETURN]) if (frame.at(-1) === end) frame = frame.subarray(0, -1);
    return frame.length > limits.max_frame_bytes ? OVERSIZED : frame;
  }
}

/** One frame a line. Blank lines are skipped. */
export class Lines {
  readonly #buffer = new FrameBuffer();
  #isSkipping = false;

  /** Whether a line has begun and not ended. */
  get isPartial(): boolean {
    return this.#isSkipping || !this.#buffer.isEmpty;
  }

  *push(chunk: Uint8Array): Generator<Frame> {
    for (let start = 0; start < chunk.length; ) {
      const end = chunk.indexOf(LINE_FEED, start) + 1 || chunk.length;
      if (!this.#isSkipping && !this.#buffer.add(chunk.subarray(start, end))) {
        this.#buffer.take();
        this.#isSkipping = true;
        yield OVERSIZED;
      }
      if (chunk[end - 1] === LINE_FEED) yield* this.end();
      start = end;
    }
  }

  /** Ends the line, as the end of the stream does. */
  *end(): Generator<Frame> {
    this.#isSkipping = false;
    const frame = this.#buffer.take();
    if (frame === OVERSIZED || frame.some((byte) => byte !== SPACE && byte !== TAB)) yield frame;
  }
}
