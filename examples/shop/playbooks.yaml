- name: Refund
  when: The customer wants a refund, their money back, or to return a product.
  steps:
    - Look the order up, and ask what went wrong.
    - Anything can go back within 30 days of delivery. We pay the postage if it is faulty.
    - Call refund_order, which staff must approve. Say that money was sent only if it says so.
  phrases:
    - I'm sorry that it didn't work out.

- name: 退款
  when: 顾客想退款、退货或退钱。
  steps:
    - 先查询订单，再问清原因。
    - 签收后 30 天内可以退货，质量问题由本店承担运费。
    - 调用 refund_order，由客服审批。只有工具确认已退款，才能告诉顾客款项已退回。
  phrases:
    - 很抱歉这次没能让您满意。

- name: Late parcel
  when: A parcel is late or lost.
  steps:
    - Look the order up, and give its tracking number.
    - After seven days with no movement, offer a replacement.

- name: 物流延误
  when: 快递迟迟未到，或包裹丢失。
  steps:
    - 先查询订单，告知运单号。
    - 物流七天没有更新的，可以补发。
