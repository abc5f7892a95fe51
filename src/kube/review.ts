import * as z from 'zod';
import { isObject, type JsonObject } from './json.ts';

export const REVIEW_API_VERSION = 'admission.k8s.io/v1';

// Objects are passed on as they are: copying them would cost more than all the rules together.
const object = z.custom<JsonObject>(isObject, 'expected an object').nullish();
const text = z.string({ error: 'expected a string' });
const anObject = { error: 'expected an object' };
const texts = z.array(text, { error: 'expected a list of strings' });

const requestSchema = z.object(
  {
    uid: text.min(1, 'expected a string that is not empty'),
    kind: z.object({ group: text.default(''), version: text.optional(), kind: text }, anObject),
    resource: z.object({ group: text.default(''), version: text.optional(), resource: text }, anObject).nullish(),
    requestKind: object,
    requestResource: object,
    requestSubResource: text.optional(),
    options: object,
    subResource: text.optional(),
    name: text.optional(),
    namespace: text.optional(),
    operation: z.enum(['CREATE', 'UPDATE', 'DELETE', 'CONNECT'], 'expected CREATE, UPDATE, DELETE or CONNECT'),
    userInfo: z
      .object(
        {
          username: text.optional(),
          uid: text.optional(),
          groups: texts.optional(),
          extra: z.custom<Record<string, string[]>>(isObject, 'expected an object').optional(),
        },
        anObject,
      )
      .default({}),
    object,
    oldObject: object,
    dryRun: z.boolean('expected true or false').nullish(),
  },
  anObject,
);

const reviewSchema = z.object(
  {
    apiVersion: z.literal(REVIEW_API_VERSION, `expected "${REVIEW_API_VERSION}"`),
    kind: z.literal('AdmissionReview', 'expected "AdmissionReview"'),
    request: requestSchema,
  },
  anObject,
);

/** `isStored` is for `scan`, which asks about a stored object as if it were being created. */
export type AdmissionRequest = z.infer<typeof requestSchema> & { isStored?: boolean };

/** The message names a field and what it should hold, and never quotes the input. */
export class MalformedReview extends Error {
  constructor(field: string, expectation: string) {
    super(`not an AdmissionReview v1: ${field}: ${expectation}`);
  }
}

export function readReview(review: unknown): AdmissionRequest {
  const { data, error } = reviewSchema.safeParse(review);
  if (error) throw new MalformedReview(error.issues[0]?.path.join('.') || 'the body', error.issues[0]?.message ?? '');
  const { request } = data;
  if (!request.object && (request.operation === 'CREATE' || request.operation === 'UPDATE')) {
    throw new MalformedReview('request.object', `expected an object in a ${request.operation} request`);
  }
  if (!request.oldObject && request.operation === 'UPDATE') {
    throw new MalformedReview('request.oldObject', 'expected an object in an UPDATE request');
  }
  return request;
}
