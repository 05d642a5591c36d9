// Shows pushed messages while the page is closed. It keeps no copy of the page, and has no key with which to approve.

const worker = /** @type {any} */ (globalThis);
const PAGE = new URL("../", location.href).href;

worker.addEventListener("push", (/** @type {any} */ event) => {
  const { title, body, topic } = event.data.json();
  const options = { body, icon: "icon.png", tag: topic, renotify: true, data: topic };
  event.waitUntil(worker.registration.showNotification(title, options));
});

worker.addEventListener("notificationclick", (/** @type {any} */ event) => {
  event.notification.close();
  const tab = { doubt: "#activity", budget: "#agents", expiry: "#agents" }[String(event.notification.data)];
  event.waitUntil(worker.clients.openWindow(PAGE + (tab ?? "#inbox")));
});
