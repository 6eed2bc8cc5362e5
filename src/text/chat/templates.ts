// Gives a chat template what apply_chat_template of transformers gives it.
import { checkChoice, wrongType } from '../../common/arguments.js';
import { compile } from '../jinja/render.js';
import { normalizedMessage, type ChatMessage } from './messages.js';

export type Variables = Record<string, unknown>;

/** Marks where the last message ends. Its space shows whether the template trims. */
const END_MARK = 'END_OF_THE_FINAL_MESSAGE ';

export class ChatTemplate {
  private compiled?: (variables: Variables) => string;

  constructor(
    readonly source: string,
    private readonly namedTokens: Record<string, string>,
  ) {}

  render(messages: readonly ChatMessage[], variables: Variables): string {
    if (!variables.continue_final_message) return this.run(messages, { add_generation_prompt: true, ...variables });
    if (variables.add_generation_prompt) throw new TypeError('continue_final_message excludes add_generation_prompt');
    const last = messages.at(-1);
    if (typeof last?.content !== 'string') throw wrongType('the content to continue', 'a string', last?.content);
    const marked = [...messages.slice(0, -1), { ...last, content: last.content + END_MARK }];
    const text = this.run(marked, { ...variables, add_generation_prompt: false });
    const end = text.lastIndexOf(END_MARK.trim());
    if (end < 0) throw new Error("the model's chat template leaves out the message to continue");
    return text.startsWith(END_MARK, end) ? text.slice(0, end) : text.slice(0, end).trimEnd();
  }

  private run(messages: readonly ChatMessage[], variables: Variables): string {
    const context = {
      ...this.namedTokens,
      tools: null,
      documents: null,
      ...variables,
      messages: messages.map(normalizedMessage),
    };
    try {
      return (this.compiled ??= compile(this.source))(context);
    } catch (cause) {
      throw new Error(`the model's chat template failed: ${(cause as Error).message}`, { cause });
    }
  }
}

export class ChatTemplates {
  private readonly templates = new Map<string, ChatTemplate>();

  constructor(sources = new Map<string, string>(), namedTokens: Record<string, string> = {}) {
    for (const [name, source] of sources) this.templates.set(name, new ChatTemplate(source, namedTokens));
  }

  choose({ chat_template: name, tools }: Variables): ChatTemplate {
    const { templates } = this;
    if (templates.size === 0) throw new Error('this model has no chat template; give it plain text instead');
    const unasked = tools && templates.has('tool_use') ? 'tool_use' : 'default';
    return templates.get(checkChoice('variables.chat_template', name ?? unasked, [...templates.keys()]))!;
  }
}
