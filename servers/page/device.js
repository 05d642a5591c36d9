// This browser's key. Scripts can use it, but nothing can read it out.

/** @typedef {{key: string, sign: (text: string) => Promise<string>}} Device */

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

/** A new key, which replaces the stored one only on `keep()`. A removed key is revoked for good, so none is reused. */
export async function newDevice() {
  const pair = /** @type {CryptoKeyPair} */ (await crypto.subtle.generateKey("Ed25519", false, ["sign"]));
  /** @param {string} principal */
  const keep = async (principal) => {
    const store = await keys("readwrite");
    store.put({ pair, principal }, "device");
    await new Promise((resolve, reject) => {
      store.transaction.oncomplete = resolve;
      store.transaction.onabort = () => reject(store.transaction.error);
    });
  };
  return { ...(await device(pair)), keep };
}
