// This browser's key. Scripts can use it, but nothing can read it out.

/** @typedef {{key: string, sign: (text: string) => Promise<string>}} Device */
/** @typedef {{pair: CryptoKeyPair, secret: string, name: string, principal?: string}} Attempt */

const tabs = new BroadcastChannel("parley");

/**
 * @template T
 * @param {IDBRequest<T>} request
 * @returns {Promise<T>}
 */
function settled(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

/** @param {IDBTransactionMode} mode */
async function keys(mode) {
  const opening = indexedDB.open("parley", 1);
  opening.onupgradeneeded = () => opening.result.createObjectStore("keys");
  return (await settled(opening)).transaction("keys", mode).objectStore("keys");
}

/** @param {(store: IDBObjectStore) => void} change */
async function write(change) {
  const store = await keys("readwrite");
  change(store);
  await new Promise((resolve, reject) => {
    store.transaction.oncomplete = resolve;
    store.transaction.onabort = () => reject(store.transaction.error);
  });
}

/** @param {ArrayBuffer} bytes */
function base64url(bytes) {
  const base64 = btoa(String.fromCharCode(...new Uint8Array(bytes)));
  return base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/** @type {(pair: CryptoKeyPair) => Promise<Device>} */
async function device({ publicKey, privateKey }) {
  return {
    key: `ed25519:${base64url(await crypto.subtle.exportKey("raw", publicKey))}`,
    sign: async (text) => base64url(await crypto.subtle.sign("Ed25519", privateKey, new TextEncoder().encode(text))),
  };
}

/** The key that this browser last paired with, if any, and the principal who paired it. */
export async function storedPairing() {
  /** @type {{pair: CryptoKeyPair, principal: string} | undefined} */
  const stored = await settled((await keys("readonly")).get("device"));
  return stored && { device: await device(stored.pair), principal: stored.principal };
}

/** @param {() => void} listener Called when another tab has paired this browser. */
export const onNewPairing = (listener) => tabs.addEventListener("message", listener);

/**
 * Stores a new key for a link before anyone hears of it, so that a reload cannot lose a key that is then paired. A removed
 * key is revoked for good, so none is reused.
 * @type {(secret: string, name: string) => ReturnType<typeof joining>}
 */
export async function startJoining(secret, name) {
  const pair = /** @type {CryptoKeyPair} */ (await crypto.subtle.generateKey("Ed25519", false, ["sign"]));
  await write((store) => store.put({ pair, secret, name }, "joining"));
  return joining({ pair, secret, name });
}

/** The pairing that has begun and not ended, if any. */
export async function storedJoining() {
  /** @type {Attempt | undefined} */
  const stored = await settled((await keys("readonly")).get("joining"));
  return stored && joining(stored);
}

/** @param {Attempt} attempt */
async function joining(attempt) {
  const { pair, secret, name } = attempt;
  /** @type {(store: IDBObjectStore, change: () => void) => void} */
  const ifStillOurs = (store, change) => {
    const stored = store.get("joining");
    stored.onsuccess = () => stored.result?.secret === secret && change();
  };
  const drop = () => write((store) => ifStillOurs(store, () => store.delete("joining")));
  return {
    device: await device(pair),
    secret,
    name,
    principal: attempt.principal,
    drop,
    /** @param {string} principal Whose link it is. */
    async note(principal) {
      if (this.principal === principal) return;
      this.principal = principal;
      await write((store) => ifStillOurs(store, () => store.put({ ...attempt, principal }, "joining")));
    },
    /** @param {string} principal Who has paired it, so that it becomes this browser's key. */
    async keep(principal) {
      await write((store) => store.put({ pair, principal }, "device"));
      await drop();
      tabs.postMessage("paired");
    },
  };
}
