import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { changingWhileDown, ERAS, failingWhileDown, UNLABELLED_GROUPS, WIDENED_CLAIMS } from '../fixtures/matrix.ts';
import { describeCluster, get } from '../harness/cluster-suite.ts';
import { matrixRun } from '../harness/matrix-run.ts';
import { until } from '../harness/processes.ts';
import { helmProgram, NEW } from '../harness/programs.ts';
import { installCrds, type Serving, startWebhook, validatingHookActive } from '../harness/usher.ts';
import { EVERY_KIND } from '../placement/stage.ts';

/** With a token volume added to it, no Pod could be replaced even without us. */
const flags = ['--disable-admission-plugins=ServiceAccount'];

export function describeTransparency(version: string) {
  describeCluster(
    'transparency',
    version,
    (cluster) => {
      describe.runIf(helmProgram())('of every client and object', () => {
        const [without, up, down] = ['without', 'up', 'down'].map((run) => matrixRun(cluster, run));
        const createBoth = (era) => Promise.all([up.create(era), down.create(era)]);
        const differences = (run) =>
          run.cells.flatMap(({ clientName, subjectName, result }, index) =>
            result === 'ok' || result === without.cells[index].result || without.cells[index].result === 'fails'
              ? []
              : [`${clientName}: ${subjectName}: ${result}`],
          );
        let webhook: Serving;

        beforeAll(async () => {
          await installCrds(cluster);
          cluster.startControllers('garbagecollector,cronjob');
          for (const era of ERAS) await without.create(era);
          await Promise.all([without.play(), createBoth('before')]);
          webhook = await startWebhook(cluster, { args: ['--cluster-version', '1.20.0'], settings: EVERY_KIND });
          await createBoth('version');
          await webhook.configure({ ...EVERY_KIND, defaultOs: 'windows' });
          await createBoth('setting');
          await webhook.stop();
          webhook = await startWebhook(cluster, { settings: EVERY_KIND });
          await validatingHookActive(cluster);
          await createBoth('now');
          await up.play();
        }, 400_000);
        afterAll(() => webhook?.stop());

        test('nearly every cell works without the webhook, so the comparison means something', () => {
          expect(without.cells.filter(({ result }) => result !== 'ok').length).toBeLessThan(without.cells.length / 15);
        });

        test('each cell that works without the webhook works with it, and a second apply changes nothing', () => {
          expect(differences(up)).toEqual(version === NEW ? [] : WIDENED_CLAIMS);
        });

        test('each Job, DaemonSet and Pod still holds exactly the one OS choice that it was given', async () => {
          const stored = await up.stored();
          const wrong = up.cells.flatMap(({ clientName, subjectName, era }, index) => {
            if (!stored[index] || stored[index].kind.endsWith('TaskGroup')) return [];
            const choices = JSON.stringify(stored[index].spec).split('kubernetes.io/os').length - 1;
            // The Pods of a suspended Job and of a Deployment get the choice instead.
            const isLabelled = era !== 'before' && !['suspended', 'Deployment'].includes(subjectName);
            return choices === Number(isLabelled) ? [] : [`${clientName}: ${subjectName}: ${choices}`];
          });
          expect(wrong).toEqual([]);
        });

        test('no client restarts the pods of a DaemonSet or a Deployment', async () => {
          const generations = async (run) =>
            (await run.stored()).flatMap((stored, index) => {
              const { clientName, subjectName, manifest } = run.cells[index];
              const rolls = manifest.apiVersion === 'apps/v1' && !clientName.endsWith('delete');
              return rolls ? `${clientName}: ${subjectName}: ${stored.metadata.generation}` : [];
            });
          expect(await generations(up)).toEqual(await generations(without));
        });

        test('what was deleted goes away', async () => {
          const deleted = up.cells.filter(({ clientName }) => clientName.endsWith('delete'));
          expect(deleted.length).toBeGreaterThan(0);
          for (const { manifest } of deleted)
            await until(`${manifest.metadata.name} to go`, async () => !(await get(cluster, manifest)));
        });

        test('with the webhook stopped after the create, only the documented cells differ', async () => {
          await webhook.stop();
          await down.play();
          const expected = Object.entries(failingWhileDown(version === NEW)).flatMap(([client, subjects]) =>
            subjects.map((subject) => `${client}: ${subject}: fails`),
          );
          const isUnlabelledGroup = (line: string) => UNLABELLED_GROUPS.includes(line.split(': ')[1]);
          const found = differences(down).filter((line) => !isUnlabelledGroup(line));
          expect(found.sort()).toEqual([...expected, ...changingWhileDown(version === NEW)].sort());
          expect(differences(down)).toEqual(
            expect.arrayContaining(UNLABELLED_GROUPS.map((subject) => `label: ${subject}: fails`)),
          );
        }, 200_000);
      });
    },
    { flags },
  );
}
