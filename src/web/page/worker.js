// Brings the page forward when its notification is tapped. It caches nothing, and sees no request.

/**
 * @typedef {Event & {notification: Notification, waitUntil(work: Promise<unknown>): void}} Tap
 * @typedef {{focus(): Promise<unknown>, postMessage(tag: string): void}} Page
 * @typedef {{matchAll(options: object): Promise<Page[]>, openWindow(url: string): Promise<unknown>}} Clients
 */

self.addEventListener("notificationclick", (event) => {
  const tap = /** @type {Tap} */ (event);
  const clients = /** @type {Clients} */ (Reflect.get(self, "clients"));
  tap.notification.close();
  tap.waitUntil(
    clients.matchAll({ includeUncontrolled: true }).then(([page]) => {
      page?.postMessage(tap.notification.tag);
      return page?.focus() ?? clients.openWindow("./");
    }),
  );
});
