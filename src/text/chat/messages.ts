import { wrongType } from '../../common/arguments.js';

/** Other fields, such as `tool_calls`, `name` and `reasoning_content`, go to the template as they are. */
export interface ChatMessage {
  role: string;
  /** Text, or parts such as `{ type: 'text', text }` if the template takes them. A turn that calls tools needs none. */
  content?: string | readonly object[] | null;
  tool_calls?: readonly object[] | null;
}

export function checkMessages(messages: readonly ChatMessage[]): void {
  if (!Array.isArray(messages)) throw wrongType('messages', 'an array', messages);
  for (const [i, message] of (messages as readonly ChatMessage[]).entries()) {
    if (typeof message?.role !== 'string') throw wrongType(`messages[${i}].role`, 'a string', message?.role);
    // A model's turn may have no content, and a tool's may be any value.
    const { role, content } = message;
    if ((role === 'user' || role === 'system') && typeof content !== 'string' && !Array.isArray(content)) {
      throw wrongType(`messages[${i}].content`, 'a string or an array of parts', content);
    }
  }
}

/** As transformers does: drops the null fields that chat APIs return, and gives reasoning under each name in use. */
export function normalizedMessage(message: ChatMessage): Record<string, unknown> {
  const fields: Record<string, unknown> = Object.fromEntries(
    Object.entries(message).filter(([, value]) => value !== null),
  );
  const reasoning = fields.reasoning_content ?? fields.thinking ?? fields.reasoning;
  return reasoning === undefined ? fields : { thinking: reasoning, ...fields, reasoning_content: reasoning };
}
