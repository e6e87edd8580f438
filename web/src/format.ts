// Numbers as people read them.

const whole = new Intl.NumberFormat("en");
const compact = new Intl.NumberFormat("en", { notation: "compact" });
const figures = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });

export const count = (value: number) => whole.format(value);
export const short = (value: number) => compact.format(value);

export function measure(value: number): string {
  const size = Math.abs(value);
  if (size > 0 && (size < 1e-3 || size >= 1e7)) return value.toExponential(1);
  return size >= 1000 ? whole.format(Math.round(value)) : figures.format(value);
}

/** Never rounded to 0% or 100% unless it is exactly that. */
export function percent(share: number, digits = 0): string {
  const step = 10 ** -digits;
  if (share > 0 && share * 100 < step / 2) return `<${step.toFixed(digits)}%`;
  if (share < 1 && share * 100 >= 100 - step / 2) return `>${(100 - step).toFixed(digits)}%`;
  return share === 1 ? "100%" : `${(share * 100).toFixed(digits)}%`;
}

/** A factor, from its natural logarithm. */
export function times(logFactor: number): string {
  const size = Math.exp(Math.abs(logFactor));
  const large = size < 1e12 ? short(size) : size.toExponential(0).replace("+", "");
  return `${logFactor < 0 ? "÷" : "×"}${size < 10 ? size.toFixed(1) : large}`;
}

export const some = (number: number, noun: string) =>
  `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
