import * as z from 'zod';
import { settingsSchema } from '../../src/policy/settings.ts';

export function* files(): Generator<[string, string]> {
  const schema = { title: 'kube-usher settings', ...z.toJSONSchema(settingsSchema, { target: 'draft-7' }) };
  yield ['schemas/settings.schema.json', `${JSON.stringify(schema, null, 2)}\n`];
}
