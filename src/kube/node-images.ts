// Which operating systems' nodes hold an image. It changes far more often than the rest of a node, so it is kept apart
// from the node index, and as checksums, since 5,000 nodes list half a million names.

import { crc32 } from 'node:zlib';
import { type Json, listAt, textAt } from './json.ts';
import { LABELS, nameOf } from './metadata.ts';
import { OS_KEYS } from './version.ts';

const MAX_REMEMBERED = 1000;

export interface NodeImages {
  observe(node: Json): void;
  /** Forgets the nodes that are gone. */
  retain(names: { has(name: string): boolean }): void;
  systemsHolding(image: string): ReadonlySet<string>;
}

/** `busybox` and `docker.io/library/busybox:latest` are one image, and a digest outranks a tag. */
function checksumOf(image: string): number {
  const [name = '', digest] = image.replace(/^(docker\.io\/)?(library\/)?/, '').split('@');
  const tagStart = name.indexOf(':', name.lastIndexOf('/') + 1);
  if (digest) return crc32(`${tagStart < 0 ? name : name.slice(0, tagStart)}@${digest}`);
  return crc32(tagStart < 0 ? `${name}:latest` : name);
}

export function createNodeImages(): NodeImages {
  const nodes = new Map<string, { os: string; images: Uint32Array }>();
  const answers = new Map<string, Set<string>>();
  return {
    observe(node) {
      const os = OS_KEYS.map((key) => textAt(node, [...LABELS, key])).find(Boolean) ?? '';
      const names = listAt(node, ['status', 'images']).flatMap((image) => listAt(image, ['names']));
      nodes.set(nameOf(node) ?? '', {
        os,
        images: Uint32Array.from(
          names.filter((name) => typeof name === 'string'),
          checksumOf,
        ),
      });
      answers.clear();
    },
    retain(names) {
      for (const name of nodes.keys()) if (!names.has(name)) nodes.delete(name);
      answers.clear();
    },
    systemsHolding(image) {
      const known = answers.get(image);
      if (known) return known;
      const [checksum, systems] = [checksumOf(image), new Set<string>()];
      for (const { os, images } of nodes.values()) if (!systems.has(os) && images.includes(checksum)) systems.add(os);
      if (answers.size >= MAX_REMEMBERED) answers.clear();
      answers.set(image, systems);
      return systems;
    },
  };
}
