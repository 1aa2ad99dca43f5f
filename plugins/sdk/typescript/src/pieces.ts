/** Texts that the host puts together, so that they can hold values which the hook never sees. */

const ENCODINGS = ["plain", "url", "json-string", "base64"] as const;

/** One value of a Secret. */
export interface SecretValue {
  secret: string;
  key: string;
  /** `plain` unless told. */
  encoding?: (typeof ENCODINGS)[number];
}

export type Piece = string | SecretValue;

export function piecesOf(text: string | Piece[] = []): Piece[] {
  return typeof text === "string" ? [text] : text;
}

/** Plain JavaScript could give a number, or the `undefined` of a missing field. */
export function checkPieces(text: string | Piece[] | undefined): void {
  for (const piece of piecesOf(text) as (string | Partial<SecretValue> | undefined)[]) {
    if (typeof piece === "string") continue;
    const isNamed = typeof piece?.secret === "string" && typeof piece.key === "string";
    if (isNamed && ENCODINGS.includes(piece.encoding ?? "plain")) continue;
    const remedy = `give a string or { secret, key }, whose encoding is one of ${ENCODINGS.join(", ")}`;
    throw new TypeError(`a piece of text is ${JSON.stringify(piece)}; ${remedy}`);
  }
}
