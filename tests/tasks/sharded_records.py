"""A small record of each kind, in the layout of Lost in Conversation."""


def _shards(*texts):
    return [{"shard_id": number, "shard": text} for number, text in enumerate(texts, start=1)]


def actions(**changes):
    properties = {
        "city": {"type": "string"},
        "nights": {"type": "integer"},
        "budget": {"type": "float"},
        "prices": {"type": "array", "items": {"type": "float"}},
        "guests": {"type": "dict"},
    }
    oslo = {
        "city": ["Oslo", "Oslo, Norway"],
        "nights": [2],
        "budget": [90.0, ""],
        "prices": [[1.0, 2.0], ""],
        "guests": [{"adults": [2], "pet": ["Cat", ""]}, ""],
    }
    return {
        "task_id": "trip",
        "task": "actions",
        "function": [{"name": "hotel.book", "parameters": {"properties": properties, "required": ["city"]}}],
        "fully_specified_question": [[{"role": "user", "content": "Book two nights in Oslo, and a room in Rome."}]],
        "language": "Python",
        "reference_answer": [{"hotel.book": oslo}, {"hotel.book": {"city": ["Rome"]}}],
        "shards": _shards("book some rooms", "two nights in Oslo", "one room in Rome"),
    } | changes


def translation(**changes):
    return {
        "task_id": "dog",
        "task": "translation",
        "document_de": "Der Hund schläft im Garten.\nDie Katze sieht ihm zu.",
        "document_en": "The dog sleeps in the garden.\nThe cat watches him.",
        "shards": _shards("Der Hund schläft im Garten.", "Die Katze sieht ihm zu."),
    } | changes


def data2text(**changes):
    return {
        "task_id": "zoo",
        "task": "data2text",
        "table_html": "<table>\n<tr><td>otters</td><td>7</td></tr>\n</table>",
        "table_highlighted_html": '<table>\n<tr><td>otters</td><td class="highlighted">7</td></tr>\n</table>',
        "fewshot_descriptions": "The farm had nine goats.",
        "metadata": {"table_page_title": "Bergen Zoo"},
        "references": ["Bergen Zoo keeps 7 otters", "There are 7 otters at Bergen Zoo"],
        "shards": _shards("Describe this:\n<table>\n<tr><td>otters</td><td>7</td></tr>\n</table>", "It is Bergen Zoo."),
    } | changes


def summary(**changes):
    texts = {3: "The bus was late.", 5: "Fares rose, and the bus was late again.", 8: "It rained."}
    return {
        "task_id": "buses",
        "task": "summary",
        "topic": "Public transport",
        "query": "What do riders complain of?",
        "domain": "news",
        "documents": [{"document_index": index, "document_text": text} for index, text in texts.items()],
        "insights": [{"insight_id": "a", "insight": "Buses run late"}, {"insight_id": "b", "insight": "Fares rose"}],
        "insightid2ref_citations": {"a": [3, 5], "b": [5, 40], "unused": [8]},
        "shards": [{"shard_id": 0, "shard": "", "doc_idxs": [8, 3]}, {"shard_id": 1, "shard": "", "doc_idxs": [5]}],
    } | changes
