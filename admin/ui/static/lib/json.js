// JSON that keeps 64-bit integers, which headers and arguments may hold, to the last digit.

class LongInteger extends Number {
  constructor(digits) {
    super(digits);
    this.digits = digits;
  }

  toJSON() {
    return JSON.rawJSON(this.digits);
  }
}

export function parseJSON(text) {
  // A browser that cannot write raw JSON passes no context, and rounds.
  return JSON.parse(text, (_, value, context) =>
    context && Number.isInteger(value) && !Number.isSafeInteger(value) ? new LongInteger(context.source) : value);
}
