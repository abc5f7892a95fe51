-- A store that kube-usher 0.1.0 wrote and pruned, from pg_dump --inserts. sqlite.db.gz holds the same calls.
CREATE TABLE public.usher_api_periods (
    first_time bigint NOT NULL,
    last_time bigint NOT NULL
);
CREATE TABLE public.usher_api_requests (
    audit_id text NOT NULL COLLATE pg_catalog."C",
    record_id text NOT NULL COLLATE pg_catalog."C",
    "time" bigint NOT NULL,
    end_time bigint NOT NULL,
    username text NOT NULL,
    namespace text NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    stored integer NOT NULL,
    bypassed integer NOT NULL,
    request text NOT NULL
);
CREATE TABLE public.usher_facets (
    id integer NOT NULL,
    digest text NOT NULL COLLATE pg_catalog."C",
    facet text NOT NULL
);
CREATE TABLE public.usher_migrations (
    version integer NOT NULL,
    "time" bigint NOT NULL
);
CREATE TABLE public.usher_records (
    "position" bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    "time" bigint NOT NULL,
    instance text NOT NULL COLLATE pg_catalog."C",
    seq bigint NOT NULL,
    facet integer NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    record text NOT NULL
);
ALTER TABLE public.usher_records ALTER COLUMN "position" ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.usher_records_position_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.usher_retention (
    expired_before bigint NOT NULL
);
INSERT INTO public.usher_api_periods VALUES (1772755200000, 1772755200020);
INSERT INTO public.usher_api_requests VALUES ('5d0c6a52-1111-4222-8333-444455556666', '492e3b0b-30dd-1741-0af0-55936d68e763', 1772755200000, 1772755200020, 'system:serviceaccount:ci:deployer', 'shop', 'job-4', 1, 0, '{"auditId":"5d0c6a52-1111-4222-8333-444455556666","time":"2026-03-06T00:00:00.000Z","endTime":"2026-03-06T00:00:00.020Z","user":"system:serviceaccount:ci:deployer","verb":"create","resource":"jobs","namespace":"shop","name":"job-4","code":201,"stored":true,"recordIds":["492e3b0b-30dd-1741-0af0-55936d68e763"],"failedOpen":[]}');
INSERT INTO public.usher_facets VALUES (1, 'sMzjuEi5zl1ZKOMkBry3KJQQINONWJTsvD7p66jN8gI=', '{"kind":"Job","namespace":"shop","user":{"username":"system:serviceaccount:ci:deployer"},"dryRun":false,"outcome":"mutated","findings":[{"rule":"job-os-label","outcome":"mutated"}]}');
INSERT INTO public.usher_facets VALUES (2, 'bpjJld9BtixOYG/Vg8dJNfBlT2zOMVQBG6XAkGR9u6Q=', '{"kind":"Job","namespace":"shop","user":{"username":"Zoë"},"dryRun":false,"outcome":"mutated","findings":[{"rule":"job-os-label","outcome":"mutated"}]}');
INSERT INTO public.usher_migrations VALUES (1, 1799077502037);
INSERT INTO public.usher_records OVERRIDING SYSTEM VALUE VALUES (1, 'a087eaf3-00b3-49c9-8706-c4ebfb2627fd', 1772409600000, 'kube-usher-a/1', 1, 0, '', '{"v":1,"id":"a087eaf3-00b3-49c9-8706-c4ebfb2627fd","time":"2026-03-02T00:00:00.000Z","instance":"kube-usher-a/1","seq":1,"settings":"0e69ce8c","event":"start","version":"0.1.0","failClosed":false,"config":{"defaultOs":"linux","rules":{"job-os-label":"enforce","job-selector-labels":"enforce","owner-reference":"enforce","taskgroup-labels":"enforce","taskgroup-node-selector":"enforce","nodegroup-status":"enforce","taskgroup-status":"enforce","job-status":"off","taskgroup-spec":"enforce","operation-spec":"enforce"},"exempt":{"namespaces":[],"users":[]},"owners":{"kinds":["Operation.operator.kubeadm.x-k8s.io","TaskGroup.operator.kubeadm.x-k8s.io","RuntimeTaskGroup.operator.kubeadm.x-k8s.io","NodeGroup.deckhouse.io","CronJob.batch"]}}}');
INSERT INTO public.usher_records OVERRIDING SYSTEM VALUE VALUES (4, '492e3b0b-30dd-1741-0af0-55936d68e763', 1772755200000, 'kube-usher-a/1', 4, 1, 'job-4', '{"v":1,"id":"492e3b0b-30dd-1741-0af0-55936d68e763","time":"2026-03-06T00:00:00.000Z","instance":"kube-usher-a/1","seq":4,"settings":"9f2c01ab","phase":"mutate","requestUid":"97234e9d-cc76-919a-4b7c-97843499aafe","user":{"username":"system:serviceaccount:ci:deployer","groups":["system:serviceaccounts","system:authenticated"]},"operation":"CREATE","dryRun":false,"kind":"Job","namespace":"shop","name":"job-4","clusterVersion":"1.34.3","outcome":"mutated","allowed":true,"findings":[{"rule":"job-os-label","mode":"enforce","outcome":"mutated","reason":"no OS chosen; 1.34.3 uses kubernetes.io/os"}],"changes":[{"rule":"job-os-label","path":"/spec/template/spec/nodeSelector/kubernetes.io~1os","after":"linux"}]}');
INSERT INTO public.usher_records OVERRIDING SYSTEM VALUE VALUES (5, 'a87b2f34-8bcc-0dbc-c229-4f5c315c42a6', 1772841600000, 'kube-usher-a/1', 5, 1, 'job-5', '{"v":1,"id":"a87b2f34-8bcc-0dbc-c229-4f5c315c42a6","time":"2026-03-07T00:00:00.000Z","instance":"kube-usher-a/1","seq":5,"settings":"9f2c01ab","phase":"mutate","requestUid":"b89007d2-7442-420a-c539-d725fe99c7c3","user":{"username":"system:serviceaccount:ci:deployer","groups":["system:serviceaccounts","system:authenticated"]},"operation":"CREATE","dryRun":false,"kind":"Job","namespace":"shop","name":"job-5","clusterVersion":"1.34.3","outcome":"mutated","allowed":true,"findings":[{"rule":"job-os-label","mode":"enforce","outcome":"mutated","reason":"no OS chosen; 1.34.3 uses kubernetes.io/os"}],"changes":[{"rule":"job-os-label","path":"/spec/template/spec/nodeSelector/kubernetes.io~1os","after":"linux"}]}');
INSERT INTO public.usher_records OVERRIDING SYSTEM VALUE VALUES (6, '3d44f2dc-c1ca-d639-273c-c3b352c5dc6c', 1773014400000, 'kube-usher-a/1', 7, 1, 'job-7', '{"v":1,"id":"3d44f2dc-c1ca-d639-273c-c3b352c5dc6c","time":"2026-03-09T00:00:00.000Z","instance":"kube-usher-a/1","seq":7,"settings":"9f2c01ab","phase":"mutate","requestUid":"69c746e7-3fcc-669c-26ef-41cab9e2018e","user":{"username":"system:serviceaccount:ci:deployer","groups":["system:serviceaccounts","system:authenticated"]},"operation":"CREATE","dryRun":false,"kind":"Job","namespace":"shop","name":"job-7","clusterVersion":"1.34.3","outcome":"mutated","allowed":true,"findings":[{"rule":"job-os-label","mode":"enforce","outcome":"mutated","reason":"no OS chosen; 1.34.3 uses kubernetes.io/os"}],"changes":[{"rule":"job-os-label","path":"/spec/template/spec/nodeSelector/kubernetes.io~1os","after":"linux"}]}');
INSERT INTO public.usher_records OVERRIDING SYSTEM VALUE VALUES (7, '938b1cfa-2090-e447-43c0-9a1d0c792417', 1773100800000, 'kube-usher-a/1', 8, 2, 'job-8', '{"v":1,"id":"938b1cfa-2090-e447-43c0-9a1d0c792417","time":"2026-03-10T00:00:00.000Z","instance":"kube-usher-a/1","seq":8,"settings":"9f2c01ab","phase":"mutate","requestUid":"9f49d007-dda3-3cf5-3d0d-f4cefd47d7d2","user":{"username":"Zoë","groups":[]},"operation":"CREATE","dryRun":false,"kind":"Job","namespace":"shop","name":"job-8","clusterVersion":"1.34.3","outcome":"mutated","allowed":true,"findings":[{"rule":"job-os-label","mode":"enforce","outcome":"mutated","reason":"no OS chosen; 1.34.3 uses kubernetes.io/os"}],"changes":[{"rule":"job-os-label","path":"/spec/template/spec/nodeSelector/kubernetes.io~1os","after":"linux"}]}');
INSERT INTO public.usher_records OVERRIDING SYSTEM VALUE VALUES (8, 'f2a39ba1-9c52-4575-b37c-089ad1c07dea', 1773144000597, 'kube-usher-b/3868151a', 1, 0, '', '{"v":1,"id":"f2a39ba1-9c52-4575-b37c-089ad1c07dea","time":"2026-03-10T12:00:00.597Z","instance":"kube-usher-b/3868151a","seq":1,"settings":"0e69ce8c","event":"start","version":"0.1.0","failClosed":false,"config":{"defaultOs":"linux","rules":{"job-os-label":"enforce","job-selector-labels":"enforce","owner-reference":"enforce","taskgroup-labels":"enforce","taskgroup-node-selector":"enforce","nodegroup-status":"enforce","taskgroup-status":"enforce","job-status":"off","taskgroup-spec":"enforce","operation-spec":"enforce"},"exempt":{"namespaces":[],"users":[]},"owners":{"kinds":["Operation.operator.kubeadm.x-k8s.io","TaskGroup.operator.kubeadm.x-k8s.io","RuntimeTaskGroup.operator.kubeadm.x-k8s.io","NodeGroup.deckhouse.io","CronJob.batch"]}}}');
INSERT INTO public.usher_records OVERRIDING SYSTEM VALUE VALUES (9, '631a341b-c0c2-4ee8-a169-c17967eb5ff6', 1773144008160, 'kube-usher-b/3868151a', 2, 0, '', '{"v":1,"id":"631a341b-c0c2-4ee8-a169-c17967eb5ff6","time":"2026-03-10T12:00:08.160Z","instance":"kube-usher-b/3868151a","seq":2,"settings":"0e69ce8c","event":"stop","version":"0.1.0","failClosed":false,"config":{"defaultOs":"linux","rules":{"job-os-label":"enforce","job-selector-labels":"enforce","owner-reference":"enforce","taskgroup-labels":"enforce","taskgroup-node-selector":"enforce","nodegroup-status":"enforce","taskgroup-status":"enforce","job-status":"off","taskgroup-spec":"enforce","operation-spec":"enforce"},"exempt":{"namespaces":[],"users":[]},"owners":{"kinds":["Operation.operator.kubeadm.x-k8s.io","TaskGroup.operator.kubeadm.x-k8s.io","RuntimeTaskGroup.operator.kubeadm.x-k8s.io","NodeGroup.deckhouse.io","CronJob.batch"]}}}');
INSERT INTO public.usher_retention VALUES (1772712000574);
SELECT pg_catalog.setval('public.usher_records_position_seq', 9, true);
ALTER TABLE ONLY public.usher_api_periods
    ADD CONSTRAINT usher_api_periods_pkey PRIMARY KEY (first_time, last_time);
ALTER TABLE ONLY public.usher_api_requests
    ADD CONSTRAINT usher_api_requests_pkey PRIMARY KEY (record_id, audit_id, "time");
ALTER TABLE ONLY public.usher_facets
    ADD CONSTRAINT usher_facets_digest_key UNIQUE (digest);
ALTER TABLE ONLY public.usher_facets
    ADD CONSTRAINT usher_facets_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.usher_migrations
    ADD CONSTRAINT usher_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.usher_records
    ADD CONSTRAINT usher_records_pkey PRIMARY KEY ("position");
CREATE INDEX usher_api_requests_name ON public.usher_api_requests USING btree (name);
CREATE INDEX usher_api_requests_time ON public.usher_api_requests USING btree ("time");
CREATE INDEX usher_records_facet ON public.usher_records USING btree (facet, "time", "position");
CREATE UNIQUE INDEX usher_records_id ON public.usher_records USING btree (id);
CREATE INDEX usher_records_name ON public.usher_records USING btree (name, "time", "position", facet);
CREATE UNIQUE INDEX usher_records_seq ON public.usher_records USING btree (instance, seq);
CREATE INDEX usher_records_time ON public.usher_records USING btree ("time", "position", facet);
