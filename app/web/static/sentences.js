// The server's sentences in Chinese. Each is known by a fragment, which a test finds in the source.
// {0} stands for the first number after it. A third item must be in the sentence too.

import { inChinese } from "./words.js";

const SENTENCES = [
  ["The model did not answer in time", "模型没有及时回复，请重试。"],
  ["The model server cannot be reached", "无法连接模型服务。"],
  ["The model server refused the key", "模型服务拒绝了密钥。"],
  ["The model server has no such model", "模型服务中没有这个模型。"],
  ["The model server is rate limiting", "模型服务限流，或额度已用完。"],
  ["content filter refused the request", "请求被服务商的内容审核拦截。"],
  ["The model call failed", "模型调用失败。"],
  ["The model's reply was cut off", "模型的回复被截断。"],
  ["The extractor's reply", "无法读取记忆提取的结果。"],
  ["The database does not answer", "数据库没有响应，请重试。"],
  ["Nothing could be recalled", "这次没能读取记忆。"],
  ["Searched by keyword alone", "这次只按关键词搜索。"],
  ["The embedder has changed", "向量模型已更换，部分记忆只能按关键词找到。"],
  ["missing from the transcript", "这条回复没能存入会话记录。"],
  ["Its reply failed", "它的回复失败了，稍后会自动处理。"],
  ["The reply is not in the transcript yet", "这条回复还没存入会话记录。"],
  ["This message could not be queued", "这条消息没能加入记忆队列。"],

  ["The token was refused", "令牌无效或已过期。"],
  ["requests in a minute. Try again in", "操作太频繁，请在 {0} 秒后重试。"],
  ["Only an operator may", "只有管理员可以这样做。"],
  ["in the middle of a turn", "会话正在回复，请等它结束后再试。"],
  ["This thread is not paused", "这个请求已经处理过了。"],
  ["characters; the limit is", "内容太长，最多 {0} 个字符。"],
  ["The body is over the limit of", "内容太大，最多 {0} MB。"],
  ["and MAX_MEMORIES is", "每位用户最多保存 {0} 条记忆，请先遗忘一些。"],
  ["This memory has changed since", "这条记忆在你查看之后已被修改，请重新查看后再操作。"],
  ["The data does not fit", "填写的数据不符合这种记录的格式。"],
  ["There is no memory with the id", "这条记忆已不存在。"],
  ["There is no thread", "这个会话已不存在。"],
  ["There is no failed write", "这条消息已经处理过了。"],
  ["That memory is not waiting for review", "这条记忆已经审核过了。"],
  ["needs a", "这种记忆需要填写字段。", "field."],
  ["has no", "这种记忆不能填写字段。", "field."],

  ["It claims a privilege", "它声称拥有特权，或试图更改助手的规则。"],
  ["It is about a sensitive topic", "它涉及敏感话题。"],
  ["The user did not say this number", "其中有用户没有说过的数字。"],
  ["It would replace a record", "它会替换一条记录，但数据不符合格式。"],
  ["Only its text was kept", "只保留了文字。"],
  ["The extractor marked it as doubtful", "提取时被标记为存疑。"],
  ["Every new memory is reviewed", "每条新记忆都需要审核。"],
  ["is never remembered", "密码、密钥、卡号和证件号不会被记住。"],
  ["Its quote is", "在你的消息里找不到依据。"],
  ["that the model was not shown", "找不到它所指的记忆。"],
  ["past exchanges that mention it", "没有找到对应的记忆，但提到它的过往对话已不会再被想起（{0} 条）。"],
  ["A private turn changes no memory", "私密消息不会改动记忆，所以什么也没遗忘。"],
  ["Nothing was forgotten", "没有找到对应的记忆，所以什么也没遗忘。可以在记忆列表里手动遗忘。"],
  ["on the same topic remain", "还有 {0} 条记忆可能与此有关，再说一次即可遗忘。"],
  ["still waiting to be remembered", "它当时还没被记住。"],
  ["It was forgotten", "它已被遗忘。"],
  ["It has ended since", "它后来已经结束。"],
  ["Something said later replaces it", "后来说的内容已取代它。"],

  ["A line was left out", "有一行未导入。"],
  ["The file holds spaces or several users", "文件包含多个用户或共享空间，请用命令行导入。"],
  ["was skipped, as", "有一个会话无法读取，已跳过。"],
  ["older messages are not extracted from", "较早的消息不会被提取记忆，上限是 {0} 条。"],
  ["unfinished messages are queued again", "部分未处理完的消息不会再处理。"],
  ["there is a next page", "这个文件还有下一页，请逐页导入。"],
  ["holds no rows", "文件里没有内容。"],
  ["Line ", "第 {0} 行有问题。", "Nothing was imported"],
  ["Nothing was imported", "文件的格式有误，没有导入任何内容。"],
];

const BY_STATUS = {
  400: "输入的内容有误。",
  401: "请先登录。",
  403: "你没有权限这样做。",
  404: "要找的内容已不存在。",
  409: "内容刚刚有变动，请重试。",
  422: "输入的内容有误。",
};

/** What the server said, in the page's language. An unknown error is told by its status. */
export function explain(sentence, status) {
  if (!inChinese()) return sentence ?? `HTTP ${status}`;
  if (sentence === "") return "";
  const known = SENTENCES.filter(([part, , also = ""]) => sentence?.includes(part) && sentence.includes(also));
  const number = (part) => sentence.split(part)[1].match(/\d[\d,]*/)?.[0];
  if (known.length) return known.map(([part, chinese]) => chinese.replace("{0}", () => number(part))).join("");
  return status ? (BY_STATUS[status] ?? "服务器出错了，请重试。") : `提示：${sentence}`;
}
