// A failed TLS handshake never becomes a request, so nothing else would say why the API server's calls fail.

import type { Server } from 'node:https';
import type { Logger } from 'pino';

/** Each cause is logged at most once in this time. */
const QUIET_MS = 10_000;
/** The alerts by which a caller says that it does not trust our certificate. */
const DISTRUST = /ALERT_(BAD_CERTIFICATE|UNKNOWN_CA|CERTIFICATE_)/;

export function reportHandshakes(server: Server, { log, onDistrusted }: { log: Logger; onDistrusted?(): void }): void {
  const loggedAt = new Map<string, number>();

  function warn(cause: string, message: string): void {
    if (performance.now() - (loggedAt.get(cause) ?? -QUIET_MS) < QUIET_MS) return;
    loggedAt.set(cause, performance.now());
    log.warn({ cause }, message);
  }

  server.on('tlsClientError', ({ code = '' }: NodeJS.ErrnoException, { authorizationError }) => {
    if (authorizationError)
      warn(String(authorizationError), 'refused a caller whose certificate is not from --client-ca');
    else if (code.endsWith('PEER_DID_NOT_RETURN_A_CERTIFICATE'))
      warn(code, 'refused a caller with no client certificate');
    else if (DISTRUST.test(code)) {
      warn(code, 'a caller does not trust our certificate');
      onDistrusted?.();
    }
  });
}
