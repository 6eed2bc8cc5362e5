// Written for this project by a model. It mixes kinds of writing, so that no kind of input is left out of the importances.

export const CALIBRATION_TEXT = `The council voted 7 to 2 on Tuesday to close the old Harbor Street bridge, after inspectors found cracks in three of its steel beams. About 14,000 cars cross it each day. Repairs are expected to cost $3.8 million and to last until next October. "Nobody wants a longer drive to work," the mayor said, "but we cannot ask people to trust a structure that our own engineers will not sign for." Shop owners on the east bank fear that they will lose customers, and have asked for a free ferry.

Photosynthesis is the process by which plants, algae and some bacteria turn light into chemical energy. It takes place in two stages. In the first, chlorophyll absorbs photons and splits water, releasing oxygen. In the second, an enzyme fixes carbon dioxide from the air into sugars. The overall reaction can be written as 6 CO2 + 6 H2O -> C6H12O6 + 6 O2. Its rate depends on temperature, on the supply of water, and on how far the pores of the leaf are open.

She had not meant to stay so late. The library was empty, and rain ran down the tall windows in crooked lines. "You'll miss the last bus," the caretaker called, jingling his keys. She closed the atlas, but kept one finger between its pages. Somewhere on that coast was the village her grandmother had left at nineteen, with one suitcase and a borrowed coat, and had never once described.

Question: A train travels 180 km in 2 hours and 15 minutes. What is its average speed?
Answer: First, convert the time to hours: 2 + 15/60 = 2.25. Then divide the distance by the time: 180 / 2.25 = 80. The average speed is 80 km/h.

def count_words(path):
    """Return the ten most common words in a file."""
    counts = {}
    with open(path, encoding="utf-8") as file:
        for line in file:
            for word in line.lower().split():
                counts[word] = counts.get(word, 0) + 1
    return sorted(counts.items(), key=lambda item: -item[1])[:10]

Hi team,

Thanks for your patience while we moved the database last night. Everything is running again, although reports may be slow until the indexes have been rebuilt. If you can't log in, please clear your browser's cache and try once more before you open a ticket. I'll send a fuller account on Friday.

The printing press spread quickly through Europe in the second half of the fifteenth century. By 1500, workshops in more than two hundred towns had produced millions of books. Prices fell, spelling slowly became regular, and scholars in distant cities could at last be sure that they were reading the same page. Rulers and churches, who had welcomed the invention, soon began to license and censor it.

## Lentil soup

1. Soften an onion, two carrots and a clove of garlic in olive oil.
2. Add 250 g of red lentils, a teaspoon of cumin and a litre of stock.
3. Simmer for **20 minutes**, then season with salt and lemon juice.

User: I keep waking up at night. Is there anything simple that I could try?
Assistant: Yes. Go to bed at the same time every day, keep the room cool and dark, and avoid coffee after noon. If the problem lasts for more than a few weeks, or you feel exhausted during the day, it is worth talking to a doctor.

When a central bank raises interest rates, borrowing becomes dearer, so households and firms tend to spend less. Inflation usually eases, but only after a delay of a year or more, and unemployment may rise in the meantime. Economists disagree about how much of this effect comes from the rate itself, and how much from what people expect to happen next.

async function loadUser(id) {
  const response = await fetch('/api/users/' + id);
  if (!response.ok) throw new Error('request failed: ' + response.status);
  const { name, roles = [] } = await response.json();
  return { name, isAdmin: roles.includes('admin') };
}

Le marché ouvre à sept heures, et les meilleurs fruits partent vite. Mañana vamos a visitar a mis abuelos, que viven cerca del mar. Der Zug nach Hamburg hat heute zwanzig Minuten Verspätung. 今天天气很好，我们去公园散步吧。

The tenant shall keep the premises in good repair and shall not sublet them without the landlord's written consent. Either party may end this agreement by giving sixty (60) days' notice.

Honestly, I didn't expect much from the second half, but what a game! They were two goals down with ten minutes left, the keeper was limping, and half the crowd had already gone home. Then a substitute nobody had heard of scored twice and set up the winner.

Theorem. There are infinitely many primes. Suppose that p_1, ..., p_n were all of them, and let N be their product plus one. No p_i divides N, since each leaves a remainder of 1. But every integer greater than 1 has a prime factor, which is a contradiction.`;
