import { rm } from 'node:fs/promises';
import { build } from 'esbuild';

await rm('dist', { recursive: true, force: true });
await build({
  entryPoints: { usher: 'src/cli/main.ts', 'audit-store-worker': 'src/audit/sinks/store-worker.ts' },
  outdir: 'dist',
  bundle: true,
  // Each command loads only its own chunks, so `usher check` never pays for the cluster client.
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  minifyWhitespace: true,
  minifySyntax: true,
  external: ['libsql', 'pg-native'],
  // The cluster client's URL parser asks for Node's own, which prints a warning from Node 21 on.
  alias: { punycode: 'punycode/punycode.js' },
  // Bundled CommonJS libraries require Node's built-in modules.
  banner: {
    js: "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);",
  },
  logLevel: 'warning',
});
await build({
  entryPoints: ['index.html', 'page.ts', 'page.css', 'icon.svg'].map((file) => `src/audit/page/${file}`),
  outdir: 'dist/audit-page',
  bundle: true,
  format: 'esm',
  target: 'es2023',
  minify: true,
  loader: { '.html': 'copy', '.svg': 'copy' },
  logLevel: 'warning',
});
