// The choices that need no measurement: one type for every matrix, with or without a finer one for the head.
import { BIT_WIDTHS } from '../../encodings/block-quantized.js';
import { QUANTIZER_TYPES, type QuantizerType } from '../../encodings/ggml-encodings.js';
import { type Form, nameOf, nearestForm, type Target, type Unit } from './units.js';

export interface Choice {
  name: string;
  /** One for each unit. */
  forms: Form[];
}

/** With `finerHead`, the head is in Q6_K, or in Q8_0 where that cannot hold it, as in llama.cpp's files. */
export function uniformChoice(type: QuantizerType, finerHead: boolean, units: readonly Unit[], target: Target): Choice {
  const isFiner = ({ weights }: Unit) =>
    finerHead && type !== 'Q8_0' && weights.some(({ group }) => group === 'lm_head');
  return {
    name: `uniform ${type}${finerHead ? ', finer head' : ''}`,
    forms: units.map((unit) => nearestForm(isFiner(unit) ? 'Q6_K' : type, unit, target)),
  };
}

/** No two are the same. */
export function uniformChoices(units: readonly Unit[], target: Target): Choice[] {
  const widths = target.kind === 'gguf' ? [] : BIT_WIDTHS;
  const types = target.kind === 'blocks in memory' ? [] : QUANTIZER_TYPES;
  const all = [
    ...widths.map((bits) => ({ name: `uniform ${nameOf(bits)}`, forms: units.map(() => bits) })),
    ...[false, true].flatMap((finerHead) => types.map((type) => uniformChoice(type, finerHead, units, target))),
  ];
  return all.filter(({ forms }, index) => all.findIndex((other) => other.forms.join() === forms.join()) === index);
}
