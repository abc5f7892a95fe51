import { type JsonObject, textEntriesAt } from './json.ts';

export function secretsPath(namespace: string): string {
  return `/api/v1/namespaces/${namespace}/secrets`;
}

export function secretData(secret: JsonObject | undefined): Record<string, string> {
  const entries = textEntriesAt(secret, ['data']);
  return Object.fromEntries(entries.map(([key, value]) => [key, Buffer.from(value, 'base64').toString()]));
}
