// The service worker through which a phone's browser shows notifications. It caches nothing.

/** TypeScript describes either a page's globals or a service worker's, and the app has a page's. */
interface ClickEvent extends Event {
  notification: Notification;
  waitUntil(work: Promise<unknown>): void;
}
declare const clients: { openWindow(url: string): Promise<unknown> };

addEventListener("notificationclick", (event) => {
  const click = event as ClickEvent;
  click.notification.close();
  click.waitUntil(clients.openWindow(`/${click.notification.data}`));
});

export {};
