import { USHER } from '../harness/paths.ts';
import { start, until } from '../harness/processes.ts';

/** `usher audit ui`, once it has printed its link. */
export async function startUi(args: string[], program = USHER, input?: string) {
  const server = start(process.execPath, [program, 'audit', 'ui', ...args], { input });
  const link = await until('the link', () => /^(http\S+)\n/.exec(server.output.stdout)?.[1], server);
  const { origin, hash } = new URL(link);
  const token = hash.replace('#token=', '');
  const send = (path: string, secret: string, method = 'GET') =>
    fetch(`${origin}/api/${path}`, { method, headers: { authorization: `Bearer ${secret}` } });
  return {
    ...server,
    link,
    origin,
    token,
    send,
    /** Uses up the link, and gives a way to ask for data. */
    async signIn() {
      const { key } = await (await send('key', token, 'POST')).json();
      return (path: string) => send(path, key);
    },
  };
}
