/**
 * Node writes to a terminal synchronously, so one that stops reading (Ctrl-S, a stalled SSH session) would stop the
 * process. This makes it buffer as a pipe does. Node has no public way to ask for that.
 */
export function unblockTerminal(stream: NodeJS.WriteStream): void {
  if (stream.isTTY) (stream as { _handle?: { setBlocking?(blocking: boolean): void } })._handle?.setBlocking?.(false);
}
