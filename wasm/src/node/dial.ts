// A client's connection over TCP, TLS or a program's standard streams. Its requests share it.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect as connectTcp, isIP, type Socket } from "node:net";
import { connect as connectTls } from "node:tls";
import { messageOf } from "../core/errors.js";
import { type Activity, failed } from "../protocol/activity.js";
import { Lines } from "../protocol/lines.js";
import { limits } from "../protocol/runtime.js";
import { type Exchange, type StreamAddress, type Transport, textOf, unsent } from "../protocol/transport.js";

interface Streams {
  name: string;
  input: Socket;
  output: Socket;
  /** Everything that would keep Node running. */
  handles: { ref(): void; unref(): void }[];
  opened: Promise<unknown>;
}

/** Connects on the first request, and again after a connection has broken. */
export function dial(address: StreamAddress, ca: string | undefined): Transport {
  let connection: Connection | undefined;
  return {
    send(exchange, activity) {
      if (!connection || connection.isClosed) connection = new Connection(open(address, ca));
      connection.send(exchange, activity);
    },
    close: () => connection?.close("the client was closed"),
  };
}

function open(address: StreamAddress, ca: string | undefined): Streams {
  if (address.transport === "stdio") {
    const [program, ...args] = address.command;
    const child = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"] });
    const [input, output] = [child.stdout as Socket, child.stdin as Socket];
    // It may be finishing a commit.
    output.once("close", () => setTimeout(() => child.kill("SIGKILL"), limits.transfer_seconds * 1000).unref());
    return { name: program, input, output, handles: [child, input, output], opened: once(child, "spawn") };
  }
  const { host, port, tls } = address;
  const socket = tls ? connectTls({ host, port, ca, servername: isIP(host) ? "" : host }) : connectTcp({ host, port });
  socket.setNoDelay();
  const signal = AbortSignal.timeout(limits.transfer_seconds * 1000);
  const opened = once(socket, tls ? "secureConnect" : "connect", { signal });
  return { name: `${host}:${port}`, input: socket, output: socket, handles: [socket], opened };
}

class Connection {
  isClosed = false;
  readonly #streams: Streams;
  readonly #waiting = new Map<string, Activity>();
  readonly #isOpen: Promise<boolean>;

  constructor(streams: Streams) {
    this.#streams = streams;
    // The reader learns of any failure that matters.
    for (const stream of [streams.input, streams.output]) stream.on("error", () => {});
    this.#isOpen = streams.opened.then(
      () => {
        this.#read().catch(messageOf).then(this.close.bind(this));
        return true;
      },
      (error) => {
        this.#end(unsent(`cannot reach ${streams.name}: ${messageOf(error)}`));
        return false;
      },
    );
  }

  async send({ id, frame }: Exchange, activity: Activity): Promise<void> {
    const { handles, output } = this.#streams;
    if (this.#waiting.size === 0) for (const handle of handles) handle.ref();
    this.#waiting.set(id, activity);
    activity.onEnd = () => {
      this.#waiting.delete(id);
      if (this.#waiting.size === 0) for (const handle of handles) handle.unref();
    };
    // A request that gave up while the connection was being made must not be sent after all.
    if ((await this.#isOpen) && this.#waiting.has(id)) output.write(`${frame}\n`);
  }

  close(why: string): void {
    this.#end(failed(why));
  }

  #end(news: string): void {
    this.isClosed = true;
    for (const activity of this.#waiting.values()) activity.tell(news);
    // The end of its input is a program's cue to stop.
    this.#streams.output.destroy();
    this.#streams.input.destroy();
  }

  async #read(): Promise<string> {
    const lines = new Lines();
    for await (const chunk of this.#streams.input) {
      for (const frame of lines.push(chunk)) this.#deliver(textOf(frame));
    }
    for (const frame of lines.end()) this.#deliver(textOf(frame));
    return "the connection was closed";
  }

  #deliver(frame: string): void {
    let re: string;
    try {
      re = JSON.parse(frame).re;
    } catch {
      throw new Error("it sent a line that is not a Parley frame");
    }
    this.#waiting.get(re)?.tell(JSON.stringify({ frame }));
  }
}
