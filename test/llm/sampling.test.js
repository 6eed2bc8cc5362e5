import { describe, expect, it } from 'vitest';
import { Sampler } from '../../src/llm/run/sampler.js';
import { folderOf, load, nk, tokensOf } from './helpers.js';

const DRAWS = 4000;
const CHANCES = [0.1, 0.4, 0, 0.3, 0.2];

function shares(chances, sampling) {
  const sampler = new Sampler(nk, { temperature: 1, topK: 0, topP: 1, minP: 0, seed: 1, ...sampling });
  const counts = chances.map(() => 0);
  for (let i = 0; i < DRAWS; i++) {
    const logits = Float32Array.from(chances, Math.log);
    counts[sampler.pick(logits, chances.indexOf(Math.max(...chances)))]++;
  }
  return counts.map((count) => count / DRAWS);
}

describe('sampling', () => {
  it.each([
    [{}, [1, 4, 0, 3, 2]],
    [{ temperature: 0.5 }, [1, 16, 0, 9, 4]],
    [{ temperature: 1e-300 }, [0, 1, 0, 0, 0]],
    [{ topK: 2 }, [0, 4, 0, 3, 0]],
    [{ topK: 99 }, [1, 4, 0, 3, 2]],
    [{ topP: 0.75 }, [0, 4, 0, 3, 2]],
    [{ topP: 0 }, [0, 1, 0, 0, 0]],
    [{ topK: 3, topP: 0.75 }, [0, 4, 0, 3, 0]],
    [{ minP: 0.45 }, [0, 4, 0, 3, 2]],
    [{ minP: 1 }, [0, 1, 0, 0, 0]],
    [{ minP: 0.3, temperature: 0.5 }, [0, 16, 0, 9, 0]],
    [{ minP: 0.3, temperature: 0.5, temperatureLast: true }, [0, 16, 0, 9, 4]],
    [{ topP: 0.75, temperature: 0.5, temperatureLast: true }, [0, 16, 0, 9, 4]],
    [{ temperature: 0.5, temperatureLast: true }, [1, 16, 0, 9, 4]],
    [{ topK: 3, temperature: 1e-320, temperatureLast: true }, [0, 1, 0, 0, 0]],
    [{ minP: 0.6, topK: 3, topP: 0.9 }, [0, 4, 0, 3, 0]],
  ])('draws by the chances that %o leaves', (sampling, weights) => {
    const total = weights.reduce((a, b) => a + b);
    shares(CHANCES, sampling).forEach((share, id) => {
      const want = weights[id] / total;
      expect(Math.abs(share - want)).toBeLessThanOrEqual(4 * Math.sqrt((want * (1 - want)) / DRAWS));
    });
  });

  it('reaches into a long, flat tail for top-p', () => {
    const drawn = shares([0.5, ...new Array(500).fill(0.001)], { topP: 0.7495 });
    expect(drawn[0]).toBeCloseTo(2 / 3, 1);
    expect(drawn.findLastIndex((share) => share > 0)).toBeGreaterThan(240);
    expect(drawn.slice(251).every((share) => share === 0)).toBe(true);
  });

  it('repeats for a seed, and only then', async () => {
    const model = await load(folderOf());
    const run = (options) => tokensOf(model.session(), [1], { maxTokens: 30, temperature: 1, ...options });
    expect(await run({ seed: 7 })).toEqual(await run({ seed: 7 }));
    expect(await run({ seed: 7 })).not.toEqual(await run({ seed: 8 }));
    expect(await run({})).not.toEqual(await run({}));
    expect(await run({ topK: 1 })).toEqual(await run({ temperature: 0 }));
  });
});
