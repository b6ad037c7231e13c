const KEY = "almanac.token";

/** The bearer token lasts as long as the tab, and is never put in a URL or a cookie. */
export const savedToken = {
  get: (): string | null => sessionStorage.getItem(KEY),
  set: (token: string): void => sessionStorage.setItem(KEY, token),
  forget: (): void => sessionStorage.removeItem(KEY),
};
