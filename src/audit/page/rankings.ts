import { counted, numeral } from '../query/format.ts';
import type { Count, Counts, RuleCount } from '../query/tally.ts';
import { NONE } from '../ui/shown-values.ts';
import { linkTo, type QueryChanges } from './address.ts';
import { badge, button, type Child, card, fill, h, userName } from './dom.ts';

const SHOWN = 5;

interface Rank {
  label: Child[];
  count: number;
  filter: QueryChanges;
}

function ranking(ranks: readonly Rank[]): HTMLElement {
  const most = ranks[0]?.count ?? 1;
  const item = ({ label, count, filter }: Rank): HTMLElement => {
    const attributes = { class: 'rank', href: linkTo(filter), 'data-to-records': '' };
    const link = h('a', attributes, h('span', {}, ...label), h('b', {}, numeral(count)));
    link.style.setProperty('--share', `${(count / most) * 100}%`);
    return h('li', {}, link);
  };
  const list = h('ol', {}, ...ranks.slice(0, SHOWN).map(item));
  const showAll = `Show all ${numeral(ranks.length)}`;
  const toggle = button({ class: 'quiet', 'aria-expanded': 'false' }, showAll, () => {
    const expand = toggle.ariaExpanded === 'false';
    toggle.ariaExpanded = `${expand}`;
    fill(toggle, expand ? `Show the top ${SHOWN}` : showAll);
    list.replaceChildren();
    for (const rank of expand ? ranks : ranks.slice(0, SHOWN)) list.append(item(rank));
  });
  return h('div', { class: 'ranking' }, list, ranks.length > SHOWN && toggle);
}

function byField(field: string, counts: readonly Count[], more: QueryChanges = {}): Rank[] {
  return counts.map(({ name, count }) => ({
    label: [field === 'user' ? userName(name) : name || NONE],
    count,
    filter: { ...more, [field]: name },
  }));
}

function rankingCard(title: string, ranks: readonly Rank[]): HTMLElement {
  return card(title, undefined, ranking(ranks));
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
  const writes = h('a', { href: linkTo(filter), 'data-to-records': '' }, counted(count, 'write'));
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
    named.length > 0 && h('div', {}, h('h3', {}, 'Namespaces'), ranking(byField('namespace', namespaces, filter))),
    h('div', {}, h('h3', {}, 'Users'), ranking(byField('user', users, filter))),
  );
}

/** What each rule in `audit` or `warn` mode would have done. */
export function trials({ rules }: Counts): HTMLElement {
  return h('div', { class: 'columns' }, ...rules.map(trial));
}
