import * as z from 'zod';
import { recordSchema } from '../../src/audit/record-schema.ts';

export function* files(): Generator<[string, string]> {
  const schema = {
    title: 'kube-usher audit record',
    ...z.toJSONSchema(recordSchema, { target: 'draft-7', io: 'input' }),
  };
  yield ['schemas/audit-record.schema.json', `${JSON.stringify(schema, null, 2)}\n`];
}
