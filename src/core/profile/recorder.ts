import { type ProfileReport, type ProfileRow, reportOf } from './report.js';
import type { RouteWork } from './work.js';

export interface Profile extends Disposable {
  /** Ends the profile. Later calls return the same rows. */
  stop(): ProfileReport;
}

function addInto<Sums extends object>(sums: Sums, more: Sums): void {
  for (const key in sums) (sums[key] as number) += more[key] as number;
}

export class Recorder {
  private readonly rows = new Map<string, ProfileRow>();

  add(work: RouteWork, ms: number): void {
    const key = `${work.op} ${work.route}`;
    const row = this.rows.get(key);
    if (!row) {
      this.rows.set(key, { ...work, logical: { ...work.logical }, flops: { ...work.flops }, calls: 1, ms });
      return;
    }
    addInto(row.logical, work.logical);
    addInto(row.flops, work.flops);
    row.exact &&= work.exact;
    row.intOps += work.intOps;
    row.bytes += work.bytes;
    row.calls++;
    row.ms += ms;
  }

  report(): ProfileReport {
    return reportOf([...this.rows.values()]);
  }
}
