import { counted, numeral } from '../query/format.ts';
import type { Count, Counts, RuleCount } from '../query/tally.ts';
import { linkTo, type QueryChanges, TRIAL_OUTCOMES } from './address.ts';
import { badge, type Child, card, h, userName } from './dom.ts';

const SHOWN = 5;

interface Rank {
  label: Child[];
  count: number;
  filter: QueryChanges;
}

function ranking(ranks: readonly Rank[]): HTMLElement {
  const most = ranks[0]?.count ?? 1;
  const items = ranks.slice(0, SHOWN).map(({ label, count, filter }) => {
    const link = h('a', { class: 'rank', href: linkTo(filter) }, h('span', {}, ...label), h('b', {}, numeral(count)));
    link.style.setProperty('--share', `${(count / most) * 100}%`);
    return h('li', {}, link);
  });
  return h('ol', { class: 'ranking' }, ...items);
}

function byField(field: string, counts: readonly Count[], more: QueryChanges = {}): Rank[] {
  return counts.map(({ name, count }) => ({
    label: [field === 'user' ? userName(name) : name || '(none)'],
    count,
    filter: { ...more, [field]: name },
  }));
}

function rankingCard(title: string, ranks: readonly Rank[]): HTMLElement {
  const aside = ranks.length > SHOWN && h('p', {}, `top ${SHOWN} of ${numeral(ranks.length)}`);
  return card(title, aside, ranking(ranks));
}

export function rankings({ rules, namespaces, users }: Counts): HTMLElement {
  const byRule = rules.map(({ rule, outcome, count }) => ({
    label: [`${rule} `, badge(outcome)],
    count,
    filter: { rule, outcome },
  }));
  return h(
    'div',
    { class: 'columns' },
    rankingCard('Rules', byRule),
    rankingCard('Namespaces', byField('namespace', namespaces)),
    rankingCard('Users', byField('user', users)),
  );
}

function trial({ rule, outcome, count, namespaces, users }: RuleCount): HTMLElement {
  const effect = outcome === 'would-deny' ? 'refused' : 'changed';
  const named = namespaces.filter(({ name }) => name);
  const where = named.length ? ` in ${counted(named.length, 'namespace')}` : '';
  const filter = { rule, outcome };
  const writes = h('a', { href: linkTo(filter) }, counted(count, 'write'));
  return card(
    rule,
    badge(outcome),
    h(
      'p',
      { class: 'verdict' },
      `Enforced, it would have ${effect} `,
      writes,
      ` by ${counted(users.length, 'user')}${where}.`,
    ),
    named.length > 0 && h('div', {}, h('h3', {}, 'Namespaces'), ranking(byField('namespace', named, filter))),
    h('div', {}, h('h3', {}, 'Users'), ranking(byField('user', users, filter))),
  );
}

/** What each rule in `audit` or `warn` mode would have done. */
export function trials({ rules }: Counts): HTMLElement {
  return h('div', { class: 'columns' }, ...rules.filter(({ outcome }) => TRIAL_OUTCOMES.includes(outcome)).map(trial));
}
