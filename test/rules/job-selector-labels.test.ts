import { expect, test } from 'vitest';
import { mutate } from '../harness/engine.ts';
import { job } from '../harness/objects.ts';

const selector = { matchLabels: { app: 'a', 'example.com/run': '7', constructor: 'c' } };
const template = { metadata: { labels: { app: 'mine' } } };

test("copies a manual selector's missing labels, and keeps the user's", async () => {
  const { object } = await mutate(job('a', { spec: { manualSelector: true, selector }, template }));
  expect(object.spec.template.metadata.labels).toEqual({ ...selector.matchLabels, app: 'mine' });
});

test('copies nothing without manualSelector, and never fills a selector', async () => {
  expect((await mutate(job('a', { spec: { selector }, template }))).object.spec.template.metadata).toEqual(
    template.metadata,
  );
  expect((await mutate(job('a', { spec: { manualSelector: true }, template }))).object.spec.selector).toBeUndefined();
});
