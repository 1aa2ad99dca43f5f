/** Something that went wrong, or that is being waited for. */
export interface Problem {
  /** One CamelCase word for programs to match, such as `SinkNotFound`. */
  reason: string;
  /** The cause and the remedy, for people. */
  message: string;
}

/**
 * Thrown by a hook that has no result, and by a read that has no answer. No child is then applied or pruned, but the
 * status, conditions and events that the hook had set are still written. Any other exception is a crash.
 */
export class Failure extends Error implements Problem {
  override readonly name = "Failure";
  readonly reason: string;
  /** Whether the host runs the hook again with backoff, and not only when something that it read changes. */
  readonly retryable: boolean;

  private constructor(reason: string, message: string, retryable: boolean) {
    super(message);
    this.reason = reason;
    this.retryable = retryable;
  }

  /** A failure that may pass by itself. */
  static retryable(reason: string, message: string): Failure {
    return new Failure(reason, message, true);
  }

  /** A failure that only a change of input can mend. */
  static permanent(reason: string, message: string): Failure {
    return new Failure(reason, message, false);
  }
}

export function missingHook(name: string): Failure {
  return Failure.permanent("MissingHook", `\`describe\` asks for the hook \`${name}\`; implement it`);
}
