import { HEAT_STYLE } from './heat-map.js';

export const STYLE = `
:root { color-scheme: light dark; --line: #dcdcdc; --faint: #555; --under: #2f62d0; --over: #b3261e }
@media (prefers-color-scheme: dark) { :root { --line: #3c3c3c; --faint: #b4b4b4; --under: #8ab0ff; --over: #ff9d92 } }
body { max-width: 62rem; margin: 0 auto; padding: 1rem; font: 16px/1.5 system-ui, sans-serif; overflow-wrap: anywhere }
h1 { margin-bottom: 0; font-size: 1.4rem } h2 { margin: 2rem 0 0.5rem; font-size: 1.1rem }
p, li, dd, figure { max-width: 46rem } #findings { padding-left: 1.2rem } #findings li { margin: 0.5rem 0 }
.note, figcaption { margin: 0.25rem 0 0.5rem; color: var(--faint); font-size: 0.9rem }
dt { margin-top: 0.6rem; font-weight: 600 } dd { margin: 0 } summary { padding: 0.5rem 0; cursor: pointer }
figure { margin: 1rem 0 }

.scroll { overflow-x: auto }
table { border-collapse: collapse; font-size: 0.85rem; font-variant-numeric: tabular-nums }
th, td { padding: 0.2rem 0.6rem; border-bottom: 1px solid var(--line); text-align: left; overflow-wrap: normal }
.number { text-align: right; white-space: nowrap } td[data-title=sample] { min-width: 10rem; overflow-wrap: anywhere }
td[data-title=variant] { min-width: 8rem; overflow-wrap: anywhere }
@media (max-width: 62rem) {
  .wide thead, .wide td:empty { display: none }
  .wide tr { display: flex; flex-wrap: wrap; gap: 0 0.9rem; padding: 0.4rem 0; border-bottom: 1px solid var(--line) }
  .wide td { min-width: 0; padding: 0; border: 0; text-align: left; white-space: normal }
  .wide td:first-child { width: 100%; font-weight: 600 }
  .wide td:not(:first-child)::before, .wide td.number::before { content: attr(data-title) ' '; color: var(--faint) }
}

.heat { width: 100%; table-layout: fixed; font-size: clamp(0.65rem, 2.9vw, 0.85rem) }
.heat th, .heat td { padding: 0.2rem 0; border: 1px solid Canvas; text-align: center }
.worst { outline: 3px solid var(--under); outline-offset: -2px; font-weight: 700 }
.key { display: flex; margin: 0.5rem 0; padding: 0; list-style: none; font-size: 0.8rem }
.key li { flex: 1; padding: 0.2rem 0; text-align: center }
${HEAT_STYLE}

.chart { padding: 0 1.25rem 0 4rem }
svg { width: 100%; overflow: visible; font-size: 12px; fill: CanvasText }
.grid { stroke: var(--line) } .limit { stroke: var(--over); stroke-dasharray: 5 4 }
.legend { margin: 0 0 0.25rem; color: var(--over); font-size: 0.85rem }
.legend::before { content: ''; display: inline-block; width: 2rem; margin-right: 0.5rem; border-top: 1px dashed; vertical-align: middle }
.under { fill: var(--under) } .over { fill: var(--over) }`;
