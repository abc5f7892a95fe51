// SARIF 2.1.0, which code hosts show as remarks on the lines of a pull request.

import { isAbsolute, relative, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Finding } from '../admission/decision.ts';
import { printable } from '../kube/format.ts';
import type { JsonObject } from '../kube/json.ts';
import { STANDARD_INPUT } from '../manifest/text-file.ts';
import type { Rule } from '../policy/rule.ts';
import { type Located, locatedFindings, titleOf } from './locate.ts';
import { type FailOptions, isWarning, type Result } from './result.ts';

const SCHEMA = 'https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json';

export interface SarifOptions extends FailOptions {
  version: string;
  rules: readonly Rule[];
  /** The file that stands for standard input, such as the chart's Chart.yaml. */
  stdinFilename?: string;
}

function levelOf(finding: Finding, { failOnChange, failOnWarning }: FailOptions): string {
  const { outcome } = finding;
  if (outcome === 'denied' || outcome === 'error' || (outcome === 'mutated' && failOnChange)) return 'error';
  if (!isWarning(finding)) return 'note';
  return failOnWarning ? 'error' : 'warning';
}

/** Code hosts match a path from the root of the checkout, which is where a job runs. */
function uriOf(file: string): string {
  const path = relative('.', file);
  const steps = path.split(sep);
  return steps[0] === '..' || isAbsolute(path) ? pathToFileURL(file).href : steps.map(encodeURIComponent).join('/');
}

/** Even in a plain message, SARIF reads `{0}` as a placeholder and `[a](b)` as a link. */
function literal(text: string): string {
  return text.replace(/[{}]/g, '$&$&').replaceAll('](', '] (');
}

/** Piped text has no file, and its lines are not those of the file that it was rendered from. */
function locationOf(result: Result, line: number, { stdinFilename }: SarifOptions): JsonObject {
  const { name } = result.manifest.source;
  const inFile = (file: string, startLine: number): JsonObject => ({
    physicalLocation: { artifactLocation: { uri: uriOf(file) }, region: { startLine } },
  });
  if (name !== STANDARD_INPUT) return inFile(name, line);
  const logicalLocations = [{ fullyQualifiedName: titleOf(result), kind: 'resource' }];
  return { ...(stdinFilename && inFile(stdinFilename, 1)), logicalLocations };
}

function sarifResult(result: Result, { finding, changes, line }: Located, options: SarifOptions): JsonObject {
  const edits = changes.map(({ path, after }) =>
    after === undefined ? `Removes ${path}.` : `Sets ${path} to ${JSON.stringify(after)}.`,
  );
  return {
    ruleId: finding.rule,
    level: levelOf(finding, options),
    message: { text: literal([`${titleOf(result)}: ${finding.outcome}: ${finding.reason}.`, ...edits].join(' ')) },
    locations: [locationOf(result, line, options)],
    properties: { outcome: finding.outcome, mode: finding.mode },
  };
}

export function* sarifOutput(results: readonly Result[], options: SarifOptions): Generator<string> {
  const rules = options.rules.map(({ id, description }) => ({ id, shortDescription: { text: description } }));
  const found = results.flatMap((result) =>
    locatedFindings(result)
      .filter(({ finding }) => finding.outcome !== 'skipped')
      .map((located) => sarifResult(result, located, options)),
  );
  const run = { tool: { driver: { name: 'kube-usher', version: options.version, rules } }, results: found };
  yield `${printable(JSON.stringify({ $schema: SCHEMA, version: '2.1.0', runs: [run] }))}\n`;
}
