// From a transcript to the tokens that the model reads.
import type { ChatMessage, Model } from '../../llm/index.js';

export interface Turn {
  prompt: string;
  reply: string;
}

export interface Conversation {
  /** 'text' joins the turns into one text for the model to continue, with no chat template. */
  form: 'chat' | 'text';
  system: string;
  earlier: Turn[];
  prompt: string;
}

const AS_TEXT = { parseSpecial: false };
/** Qwen3 would otherwise reason aloud first, which takes minutes and most of the context on a CPU. */
const TEMPLATE_VARIABLES = { enable_thinking: false };

function encode(model: Model, { form, system, earlier, prompt }: Conversation): number[] {
  if (form === 'text') {
    const parts = [system, ...earlier.map((turn) => turn.prompt + turn.reply), prompt];
    return model.encode(parts.filter(Boolean).join('\n'), AS_TEXT);
  }
  const messages: ChatMessage[] = [
    ...(system ? [{ role: 'system', content: system }] : []),
    ...earlier.flatMap((turn) => [
      { role: 'user', content: turn.prompt },
      { role: 'assistant', content: turn.reply },
    ]),
    { role: 'user', content: prompt },
  ];
  return model.encodeChat(messages, TEMPLATE_VARIABLES, AS_TEXT);
}

/** A prompt as the tokenizer gives it, and as the model is given it. They spell the same text. */
interface Spellings {
  encoded: number[];
  given: number[];
}

export class Context {
  private last: Spellings & { written: number[] } = { encoded: [], given: [], written: [] };

  constructor(private readonly model: Model) {}

  /**
   * The tokens for the next reply. The oldest turns are left out when no room is left for it. The model must then read
   * the rest again, so enough go to free half the context. The new prompt always stays, even if it cannot fit.
   */
  begin(conversation: Conversation, maxTokens: number): { ids: number[]; dropped: number } {
    const { contextLength } = this.model.config;
    const { earlier } = conversation;
    let prompt = this.spell(conversation);
    let dropped = 0;
    if (prompt.given.length + Math.min(maxTokens, contextLength / 4) > contextLength) {
      while (prompt.given.length > contextLength / 2 && dropped < earlier.length) {
        prompt = this.spell({ ...conversation, earlier: earlier.slice(++dropped) });
      }
    }
    if (prompt.given.length < contextLength) this.last = { ...prompt, written: [] };
    return { ids: prompt.given, dropped };
  }

  wrote(token: number): void {
    this.last.written.push(token);
  }

  /**
   * A model may write "\n", "\n" where the tokenizer gives "\n\n", and the cache would be of no use from there on.
   * So where the conversation goes on from the last reply, it keeps the tokens that the model has read and written.
   */
  private spell(conversation: Conversation): Spellings {
    const { model, last } = this;
    const encoded = encode(model, conversation);
    if (!last.encoded.every((id, i) => id === encoded[i])) return { encoded, given: encoded };
    const rest = encoded.slice(last.encoded.length);
    const reply = model.decode(last.written);
    // The tokenizer's spelling is seldom the longer one, and never by much.
    for (let end = Math.min(rest.length - 1, 2 * last.written.length); end > 0; end--) {
      if (model.decode(rest.slice(0, end)) === reply)
        return { encoded, given: [...last.given, ...last.written, ...rest.slice(end)] };
    }
    return { encoded, given: [...last.given, ...rest] };
  }
}
