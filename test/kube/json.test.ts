import { expect, test } from 'vitest';
import { at } from '../../src/kube/json.ts';

test.each(['constructor', 'toString', '__proto__'])('%s is a field only where the JSON has it', (key) => {
  expect(at({ labels: {} }, ['labels', key])).toBeUndefined();
  expect(at(JSON.parse(`{"labels":{"${key}":"yes"}}`), ['labels', key])).toBe('yes');
});
