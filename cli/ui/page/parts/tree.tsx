// The quota tree. A large one starts folded, so the page never holds more rows than can be read.

import { Component, h, type JSX } from "preact";
import { count, resourcesOf } from "../format";
import { objectLink } from "../route";
import type { Member } from "../types";
import { Chip } from "./basics";
import { Icon } from "./icon";
import { QuotaBar } from "./quota_bar";

const ROWS_AT_FIRST = 60;
const ROWS_AT_A_TIME = 40;
const COLUMNS = 3;

export interface Branch {
  member: Member;
  children: Branch[];
}

/** The plugin lists a parent before its children, and has cut any cycle. */
export function growForest(members: Member[]): { roots: Branch[]; cohorts: Map<string, Branch> } {
  const roots: Branch[] = [];
  const cohorts = new Map<string, Branch>();

  for (const member of members) {
    const branch = { member, children: [] };
    (cohorts.get(member.parent ?? "")?.children ?? roots).push(branch);
    if (member.kind === "Cohort") cohorts.set(member.name, branch);
  }
  return { roots, cohorts };
}

export function membersOf(branches: Branch[]): Member[] {
  return branches.flatMap(({ member, children }) => [member, ...membersOf(children)]);
}

function openLevels(roots: Branch[]): number {
  let levels = 0;

  for (let level = roots, rows = roots.length; level.length; levels++) {
    level = level.flatMap(({ children }) => children);
    rows += level.length;
    if (rows > ROWS_AT_FIRST) break;
  }
  return Math.max(levels, roots.length === 1 ? 1 : 0);
}

function Bars({ member, resources }: { member: Member; resources: string[] }): JSX.Element {
  const columns = resources.slice(0, COLUMNS).map((_, column) => resources.filter((_, at) => at % COLUMNS === column));

  return (
    <div class="bars">
      {columns.map((names) => (
        <div>
          {names.flatMap((name) =>
            member.resources
              .filter((quota) => quota.name === name)
              .map((quota) => <QuotaBar quota={quota} member={member} />),
          )}
        </div>
      ))}
    </div>
  );
}

function counts({ kind, implicit, admittedWorkloads, pendingWorkloads }: Member): string {
  const type = kind === "Cohort" ? "Cohort" : "Queue";

  return [
    implicit ? `${type} with no object` : type,
    admittedWorkloads && `${count(admittedWorkloads)} running`,
    pendingWorkloads && `${count(pendingWorkloads)} waiting`,
  ]
    .filter(Boolean)
    .join(" · ");
}

/** How many children of each cohort are shown, where the user has chosen. The roots are under "". */
type Shown = Map<string, number>;

export class Tree extends Component<{ roots: Branch[] }, { shown: Shown }> {
  state = { shown: new Map() as Shown };

  private show(cohort: string, children: number): void {
    this.setState({ shown: new Map(this.state.shown).set(cohort, children) });
  }

  private list(parent: string, branches: Branch[], shown: number, row: (branch: Branch) => JSX.Element): JSX.Element {
    return (
      <ul>
        {branches.slice(0, shown).map(row)}
        {branches.length > shown && (
          <li class="more" key="">
            <button type="button" onClick={() => this.show(parent, shown + ROWS_AT_A_TIME)}>
              Show more of the other {count(branches.length - shown)}
            </button>
          </li>
        )}
      </ul>
    );
  }

  private row({ member, children }: Branch, depth: number, levels: number, resources: string[]): JSX.Element {
    const shown = children.length && (this.state.shown.get(member.name) ?? (depth < levels ? ROWS_AT_A_TIME : 0));

    return (
      <li key={`${member.kind}/${member.name}`}>
        <div class="member" data-name={member.name}>
          <div class="who" style={{ paddingLeft: `${Math.min(depth, 6) * 1.1}rem` }}>
            {children.length ? (
              <button
                type="button"
                class="fold"
                aria-label={`What is in ${member.name}`}
                aria-expanded={shown ? "true" : "false"}
                onClick={() => this.show(member.name, shown ? 0 : ROWS_AT_A_TIME)}
              >
                <Icon name="chevron" />
              </button>
            ) : (
              <span class="fold" />
            )}
            <div class="job">
              <span>
                <a href={objectLink(member)}>{member.name}</a> {member.state !== "OK" && <Chip text={member.state} />}
              </span>
              <small>{counts(member)}</small>
            </div>
          </div>
          <Bars member={member} resources={resources} />
        </div>
        {shown > 0 && this.list(member.name, children, shown, (child) => this.row(child, depth + 1, levels, resources))}
      </li>
    );
  }

  render(): JSX.Element {
    const { roots } = this.props;
    const levels = openLevels(roots);
    const resources = resourcesOf(roots.flatMap(({ member }) => member.resources.map(({ name }) => name)));

    return (
      <div class="tree">
        {this.list("", roots, this.state.shown.get("") ?? ROWS_AT_FIRST, (root) =>
          this.row(root, 0, levels, resources),
        )}
      </div>
    );
  }
}
