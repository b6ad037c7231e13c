/** How many colours the steps of a diagram take in turn. */
export const HUES = 7;
