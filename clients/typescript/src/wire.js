// One request and its answer, on a connection of their own. That leaves no doubt about which request an error with a
// null id belongs to, and nothing open that would keep the process alive.

/** @import { Json } from "./answers.js" */
import { Buffer } from "node:buffer";
import fs from "node:fs";
import net from "node:net";
import os from "node:os";
import path from "node:path";
import { isObject } from "./answers.js";
import { BadRequest, Unavailable } from "./errors.js";

const MAX_REQUEST_BYTES = 16 << 20;
const MAX_ANSWER_BYTES = 256 << 20;
const MAX_ADDRESS_BYTES = 107;
const MAX_TIMER_MS = 2 ** 31 - 1;
const O_PATH = 0o10000000; // Linux's; Node has no name for it
const TRY_LATER = -32000;
const [REQUEST_ID, PROBE_ID] = [1, 2];
// Whatever the daemon says to this shows that it is alive.
const PROBE = `${JSON.stringify({ jsonrpc: "2.0", id: PROBE_ID, method: "ping" })}\n`;

/** A failure after which the request may be sent again. */
export class Lost extends Unavailable {
  /**
   * @param {string} message
   * @param {boolean} reached whether the daemon may have seen the request
   */
  constructor(message, reached) {
    super(message);
    this.reached = reached;
  }
}

/** @type {(file: string) => string} */
function readToken(file) {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(fs.readFileSync(file));
  } catch {
    // The cause would quote the variable, and someone may have put the token itself there.
    throw new RangeError("INTERLOCK_TOKEN_FILE does not name a readable file that holds only a token, in UTF-8");
  }
}

/**
 * As the command line does. One that is named and empty is an error: going on without would shed its policy.
 * @type {(given: string | undefined) => string | undefined}
 */
export function findToken(given) {
  if (given !== undefined) return given;
  const { INTERLOCK_TOKEN: named, INTERLOCK_TOKEN_FILE: file } = process.env;
  if (named !== undefined && file !== undefined) throw new RangeError("set INTERLOCK_TOKEN or INTERLOCK_TOKEN_FILE, not both");
  const token = (file === undefined ? named : readToken(file))?.trim();
  if (token !== "") return token;
  throw new RangeError("INTERLOCK_TOKEN or INTERLOCK_TOKEN_FILE gives an empty token; unset it to act as `default`");
}

/** As the command line does. @type {(given: string | undefined) => string} */
export const findHome = (given) => {
  const named = given || process.env.INTERLOCK_HOME;
  // Not path.resolve, which would take `link/..` for the folder that holds the link.
  if (named) return path.isAbsolute(named) ? named : `${process.cwd()}/${named}`;
  const own = process.env.HOME ?? "";
  return `${own.startsWith("/") ? own : os.userInfo().homedir}/.interlock`;
};

/** @type {(method: string, params: Json) => string} */
export const encode = (method, params) => {
  const line = JSON.stringify({ jsonrpc: "2.0", id: REQUEST_ID, method, params });
  if (Buffer.byteLength(line) <= MAX_REQUEST_BYTES) return `${line}\n`;
  throw new BadRequest(`the request is over Interlock's limit of ${MAX_REQUEST_BYTES} bytes`);
};

/** @type {(home: string) => net.Socket} */
const connect = (home) => {
  const address = `${home}/agent.sock`;
  if (Buffer.byteLength(address) <= MAX_ADDRESS_BYTES) return net.connect(address);
  const folder = fs.openSync(home, O_PATH | fs.constants.O_DIRECTORY);
  return net.connect(`/proc/self/fd/${folder}/agent.sock`).once("close", () => fs.closeSync(folder));
};

/** @type {(line: Buffer) => Json} */
const parse = (line) => {
  try {
    const message = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(line));
    if (isObject(message) && message.jsonrpc === "2.0") return message;
  } catch {
    // The same complaint as below.
  }
  throw new Unavailable("Interlock's socket sent something that is not JSON-RPC");
};

/** @type {(message: Json) => Json} */
const resultOf = ({ id, result, error }) => {
  if (isObject(error)) {
    if (error.code === TRY_LATER) throw new Lost(`Interlock cannot answer now: ${error.message}`, true);
    throw new BadRequest(`Interlock refused the request: ${error.message}`);
  }
  if (error === undefined && id === REQUEST_ID && isObject(result)) return result;
  throw new Unavailable("Interlock's socket sent something that is no answer to the request");
};

/** @type {(socket: net.Socket) => AsyncGenerator<Json>} */
async function* messages(socket) {
  /** @type {Buffer[]} */
  let parts = [];
  let size = 0;
  for await (let chunk of socket) {
    for (let end; (end = chunk.indexOf("\n")) >= 0; chunk = chunk.subarray(end + 1)) {
      yield parse(Buffer.concat([...parts, chunk.subarray(0, end)]));
      parts = [];
    }
    parts.push(chunk);
    size += chunk.length;
    if (size > MAX_ANSWER_BYTES) throw new Unavailable(`Interlock's answer is over ${MAX_ANSWER_BYTES} bytes`);
  }
}

/**
 * If `patient`, it waits for as long as the daemon shows signs of life. After an abort it reads on for `graceMs`.
 * @param {string} home
 * @param {string} line
 * @param {{timeoutMs: number, patient: boolean, graceMs: number, signal?: AbortSignal}} limits
 * @returns {Promise<Json>}
 */
export async function exchange(home, line, { timeoutMs, patient, graceMs, signal }) {
  /** @type {net.Socket | undefined} */
  let socket;
  let reached = false;
  let probing = false;
  const silent = () => socket?.destroy(new Unavailable(`Interlock did not answer within ${timeoutMs} ms`));
  const onSilence = () => {
    if (!patient || probing) return silent();
    probing = true;
    socket?.write(PROBE);
    timer.refresh();
  };
  const timer = setTimeout(onSilence, Math.min(patient ? timeoutMs / 2 : timeoutMs, MAX_TIMER_MS));
  /** @type {NodeJS.Timeout | undefined} */
  let grace;
  const onAbort = () => (grace = setTimeout(silent, graceMs));
  signal?.addEventListener("abort", onAbort);
  try {
    socket = connect(home).once("connect", () => (reached = true));
    socket.write(line);
    for await (const message of messages(socket)) {
      if (!probing || message.id !== PROBE_ID) return resultOf(message);
      probing = false;
      timer.refresh();
    }
    throw new Error("the connection was closed");
  } catch (error) {
    if (error instanceof Unavailable || error instanceof BadRequest) throw error;
    const { code, message } = /** @type {NodeJS.ErrnoException} */ (error);
    const step = code === "EACCES" ? "join its --agent-group" : "start it with `interlock serve`";
    const advice = `${step}, or set INTERLOCK_HOME`;
    throw new Lost(`cannot reach Interlock in ${home} (${code ?? message}); ${advice}`, reached);
  } finally {
    clearTimeout(timer);
    clearTimeout(grace);
    signal?.removeEventListener("abort", onAbort);
    socket?.destroy();
  }
}
