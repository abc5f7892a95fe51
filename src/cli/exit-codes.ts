export const ExitCode = {
  /** The command ran, and what it looked at is not in order. */
  findings: 1,
  /** The command could not do its work. */
  error: 2,
} as const;
