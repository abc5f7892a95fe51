import * as z from 'zod';
import { BUILTIN_RULES } from '../../src/policy/builtin/index.ts';
import { settingsSchema } from '../../src/policy/settings.ts';

export function* files(): Generator<[string, string]> {
  const schema = {
    title: 'kube-usher settings',
    ...z.toJSONSchema(settingsSchema(BUILTIN_RULES, true), { target: 'draft-7' }),
  };
  yield ['schemas/settings.schema.json', `${JSON.stringify(schema, null, 2)}\n`];
}
