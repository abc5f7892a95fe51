// The OS label as a Pepr module. Usage, in a folder where pepr is installed: node pepr.mjs PORT

import { createRequire } from 'node:module';

const { a, Capability, PeprModule } = createRequire(`${process.cwd()}/`)('pepr');

const capability = new Capability({ name: 'job-os-label', description: 'Gives Jobs an OS' });
capability
  .When(a.Job)
  .IsCreated()
  .Mutate(({ Raw: { spec } }) => {
    spec.template.spec.nodeSelector = { 'kubernetes.io/os': 'linux', ...spec.template.spec.nodeSelector };
  });

const pepr = { uuid: 'bench', onError: 'reject', alwaysIgnore: { namespaces: [] } };
new PeprModule({ description: 'bench', pepr }, [capability], { deferStart: true }).start({
  host: '127.0.0.1',
  port: Number(process.argv[2]),
});
